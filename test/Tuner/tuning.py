# RUN: rm -rf %t && mkdir %t && cd %t && %mock_cuda %python %s
"""The tuner on a mock card, whose clock says the same of every schedule, and its files."""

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
    save([other])
    result = run(
        "quant-tune", "k.mlir", "--size=N=1,3", "--budget=10", "-o", "t.json", "--log=log.csv"
    )
    assert "[2/2]" in result.stderr and "skipped" not in result.stderr, result.stderr
    kept, *found = json.loads(Path("t.json").read_text())["entries"]
    assert kept == other and [entry["columns"] for entry in found] == [1, 3]
    trials = list(csv.DictReader(Path("log.csv").read_text().splitlines()))
    assert len({tuple(trial.values()) for trial in trials}) == len(trials) > 2
    assert found[1]["schedule"] in get_schedules("--target=sm_90a", "--shape=N=3")[0]
    assert (
        "verify passed"
        in run("quant-run", "k.mlir", "--tuning=t.json", "--size=N=3", "--verify").stdout
    )


def test_entries_serve_their_columns_and_target():
    save([KEY | {"columns": 4, "schedule": "engine = fma, warps = 2"}])
    first, tuned, *rest = get_schedules("--target=sm_90a")
    assert tuned.startswith("max_columns = 4, engine = fma") and " warps = 2," in tuned
    assert not any(
        "fma" in schedule for schedule in [first, *rest, *get_schedules("--target=sm_80")]
    )


def test_shipped_schedules_apply():
    root = Path(__file__).parents[2]
    tuning = root / "tuning/h100.json"
    for entry in json.loads(tuning.read_text())["entries"]:
        if sizes := re.fullmatch(r"tiled nvfp4 (\d+)x(\d+) by tiled nvfp4", entry["product"]):
            shape = f"--shape=L=1,M={entry['columns']},N={sizes[1]},K={sizes[2]}"
            flags = [shape, f"--tuning={tuning}", "--target=sm_90a", "--report"]
            assert (
                entry["schedule"]
                in run("quant-compile", root / "examples/nvfp4_gemm.mlir", *flags).stdout
            )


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
