# RUN: rm -rf %t && mkdir %t && cd %t && %mock_cuda %python %s
"""The tuner on a mock card, and its files."""

import csv
import json
import re
from pathlib import Path

import ir
from harness import expect_refusal, run, run_tests

KEY = {"target": "sm_90a", "product": "q4_0 32x256 by f32 as q8"}
Path("k.mlir").write_text(
    ir.matmul(
        ir.quantized((32, 256), "q4_0"),
        ir.dense(("?", 256)),
        ir.dense(("?", 32)),
        through=ir.quantized(("?", 256), "q8"),
        strides={"x": 'bquant.dims = ["N", ""]'},
    )
)


def save(entries, version=1):
    Path("t.json").write_text(json.dumps({"bquant_tuning": version, "entries": entries}))


def get_schedules(*flags):
    report = run("quant-compile", "k.mlir", "--tuning=t.json", "--report", *flags).stdout
    return list(dict.fromkeys(re.findall(r"schedule +(.*)", report)))


def test_search_adds_to_a_file():
    other = KEY | {
        "target": "sm_80",
        "columns": 1,
        "schedule": "warps = 2",
        "us": 1,
        "default_us": 2,
    }
    untimed = KEY | {"target": "sm_86", "columns": 1, "schedule": "warps = 2"}
    save([other, untimed])
    result = run(
        "quant-tune", "k.mlir", "--size=N=1,3", "--budget=10", "-o", "t.json", "--log=log.csv"
    )
    assert "[2/2]" in result.stderr and "skipped" not in result.stderr, result.stderr
    kept, also_kept, *found = json.loads(Path("t.json").read_text())["entries"]
    assert [kept, also_kept] == [other, untimed]
    assert [entry["columns"] for entry in found] == [1, 3]
    trials = list(csv.DictReader(Path("log.csv").read_text().splitlines()))
    assert len({tuple(trial.values()) for trial in trials}) == len(trials) > 2
    assert found[1]["schedule"] in get_schedules("--target=sm_90a", "--shape=N=3")[0]
    assert (
        "verify passed"
        in run("quant-run", "k.mlir", "--tuning=t.json", "--size=N=3", "--verify").stdout
    )


def test_the_faster_schedule_wins():
    """A stored schedule of few warps meets the default, on clocks that favour either."""
    for thread_us, few_warps_win in [(0.01, True), (-0.01, False)]:
        save([KEY | {"columns": 1, "schedule": "warps = 2"}])
        clock = ["env", f"BQUANT_MOCK_THREAD_US={thread_us}"]
        run(*clock, "quant-tune", "k.mlir", "--budget=0", "-o", "t.json", "--log=log.csv")
        default, stored = csv.DictReader(Path("log.csv").read_text().splitlines())
        assert int(default["warps"]) > int(stored["warps"]) == 2
        winner, loser = (stored, default) if few_warps_win else (default, stored)
        assert float(winner["us"]) < float(loser["us"])
        (entry,) = json.loads(Path("t.json").read_text())["entries"]
        assert f"warps = {winner['warps']}" in entry["schedule"].split(", ")
        assert abs(entry["us"] - float(winner["us"])) < 0.01
        assert abs(entry["default_us"] - float(default["us"])) < 0.01


def test_entries_serve_their_columns_and_target():
    save([KEY | {"columns": 4, "schedule": "engine = fma, warps = 2"}])
    first, second, tuned, *rest = get_schedules("--target=sm_90a")
    assert tuned.startswith("max_columns = 4, engine = fma") and " warps = 2," in tuned
    assert not any(
        "fma" in schedule for schedule in [first, second, *rest, *get_schedules("--target=sm_80")]
    )


def test_entries_serve_static_columns_in_their_range():
    save([KEY | {"columns": 8, "schedule": "engine = fma, warps = 2"}])
    for columns, is_tuned in [(1, False), (4, False), (5, True), (8, True), (9, False)]:
        (schedule,) = get_schedules("--target=sm_90a", f"--shape=N={columns}")
        assert ("fma" in schedule) == is_tuned, columns


def test_formats_match_by_definition():
    definition = run("quant-format", "q4_0", "--definition").stdout
    other = definition.replace("- 8", "- 7")
    assert other != definition

    def is_tuned(text, name):
        source = Path("k.mlir").read_text().replace(", q4_0", ", #q4_0").replace("?", "1")
        Path("own.mlir").write_text(text.replace('"q4_0"', f'"{name}"') + source)
        result = run("quant-compile", "own.mlir", "--target=sm_90a", "--tuning=t.json", "--report")
        assert ("fma" in result.stdout) != ("no entry of the tuning file" in result.stderr)
        return "fma" in result.stdout

    entry = KEY | {"columns": 1, "schedule": "engine = fma"}
    save([entry])
    assert is_tuned(definition, "renamed") and not is_tuned(other, "q4_0")

    save([])
    run("quant-tune", "own.mlir", "--budget=0", "-o", "t.json")
    save([json.loads(Path("t.json").read_text())["entries"][0] | {"schedule": "engine = fma"}])
    assert is_tuned(other, "renamed") and not is_tuned(definition, "q4_0")

    # As release 0.1 wrote an entry for a user's format.
    save([entry | {"product": "mine 32x256 by f32 as q8"}])
    assert is_tuned(other, "mine") and not is_tuned(other, "yours")


def test_an_unused_file_says_so_once():
    for target, warnings in [("sm_90a", 0), ("sm_80", 1)]:
        save([KEY | {"target": target, "columns": 1, "schedule": "warps = 2"}])
        flags = ["k.mlir", "--target=sm_90a", "--tuning=t.json", "--shape=N=1"]
        for command in [
            ["quant-compile", *flags, "-o", "libk.so", "--report"],
            ["quant-run", *flags],
            ["quant-opt", "k.mlir", "--bquant-pipeline=target=sm_90a tuning=t.json shape=N=1"],
        ]:
            assert run(*command).stderr.count("no entry of the tuning file") == warnings, command


def test_chains_are_tuned():
    chains = Path(__file__).parents[1] / "Tools/Inputs/chains.mlir"
    run("quant-tune", chains, "--function=halves", "--budget=0", "-o", "chain.json")
    assert json.loads(Path("chain.json").read_text())["entries"]


def test_shipped_schedules_apply():
    root = Path(__file__).parents[2]
    tuning = root / "tuning/h100.json"
    entries = json.loads(tuning.read_text())["entries"]

    def check(entry, *source):
        report = run("quant-compile", *source, f"--tuning={tuning}", "--target=sm_90a", "--report")
        assert entry["schedule"] in report.stdout, entry

    contests = [entry for entry in entries if entry["product"].startswith("tiled nvfp4")]
    assert len(contests) == 6
    for entry in contests:
        *batches, m, k = entry["product"].split()[2].split("x")
        columns = entry["columns"]
        file, rows = ("gemv", f"M={m}") if columns == 1 else ("gemm", f"M={columns},N={m}")
        shape = f"--shape=L={batches[0] if batches else 1},{rows},K={k}"
        check(entry, root / f"examples/nvfp4_{file}.mlir", shape)

    for entry in [entry for entry in entries if entry["product"].endswith("as q8")][::30]:
        name, shape = entry["product"].split()[:2]
        (m, k), n = shape.split("x"), entry["columns"]
        operands = ir.quantized((m, k), name), ir.dense((n, k)), ir.dense((n, m))
        Path("shipped.mlir").write_text(ir.matmul(*operands, through=ir.quantized((n, k), "q8")))
        check(entry, "shipped.mlir")


def test_bad_files():
    entry = KEY | {"columns": 1, "schedule": "warps = 2"}
    for entries, version, saying in [
        ([entry], 2, "has version 2"),
        ([entry, entry], 1, "entry 2: an earlier one"),
        ([entry | {"schedule": "wraps = 2"}], 1, "wraps"),
        ([KEY], 1, "columns"),
    ]:
        save(entries, version)
        before = Path("t.json").read_text()
        expect_refusal("quant-compile", "k.mlir", "--tuning=t.json", saying=["t.json", saying])
        expect_refusal("quant-tune", "k.mlir", "-o", "t.json", saying=["t.json", saying])
        assert Path("t.json").read_text() == before


run_tests(globals())
