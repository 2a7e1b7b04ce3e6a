# RUN: rm -rf %t && mkdir %t && cd %t && env BQUANT_CACHE_DIR=%t/cache %python %s
"""The kernel cache changes how long quant-compile takes, and nothing else."""

import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ir
from harness import expect_refusal, run, run_tests

cache = Path("cache")


def product(name, rows=16):
    operands = ir.quantized((rows, 64), "q4_0"), ir.dense(("?", 64)), ir.dense(("?", rows))
    return ir.matmul(*operands, name=name, strides={"x": 'bquant.dims = ["N", ""]'})


def get_entries():
    """An entry that is written again is another file."""
    return {path: path.stat().st_ino for path in cache.glob("llvmcache-*")}


def compile_library(*flags):
    run("quant-compile", "k.mlir", "--max-columns=1", "-o", "k.o", *flags)
    return Path("k.o").read_bytes()


Path("k.mlir").write_text(product("f") + product("g"))


def test_functions_are_kept_one_by_one():
    cold, entries = compile_library("-j1"), get_entries()
    assert len(entries) == 4
    assert compile_library("-j", "3") == cold and get_entries() == entries
    Path("k.mlir").write_text("// A comment.\n" + product("f") + product("g", rows=32))
    compile_library()
    assert get_entries().items() > entries.items() and len(get_entries()) == 6


def test_all_that_decides_the_code_is_in_the_key():
    def tune(warps):
        entry = {"target": "sm_90", "product": "q4_0 16x64 by f32", "columns": 1}
        entries = [entry | {"schedule": f"warps = {warps}"}]
        Path("t.json").write_text(json.dumps({"bquant_tuning": 1, "entries": entries}))
        return ["--shape=N=1", "--tuning=t.json"]

    choices = [["--shape=N=1"], ["--shape=N=2"], ["--shape=N=1", "--target=sm_80"]]
    choices += [["--shape=N=1", "--batch-invariant"], ["--max-columns=1"], 1, 2]
    for choice in choices:
        command = ["quant-compile", "k.mlir", "--function=f"]
        command += tune(choice) if choice in (1, 2) else choice
        fresh = run("env", "BQUANT_CACHE_DIR=", *command).stdout
        assert run(*command).stdout == run(*command).stdout == fresh, choice


def test_damage_and_races():
    shutil.rmtree(cache)
    command = ["quant-compile", "k.mlir", "--shape=N=1"]
    with ThreadPoolExecutor(4) as pool:
        (ptx,) = set(pool.map(lambda _: run(*command).stdout, range(4)))
    (entry,) = get_entries()
    whole = entry.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole.replace(b".entry", b".emtry")):
        entry.write_bytes(damaged)
        assert run(*command).stdout == ptx and entry.read_bytes() == whole
    for folder in ("", "k.mlir/cache"):
        assert run("env", f"BQUANT_CACHE_DIR={folder}", *command).stdout == ptx
    assert cache.stat().st_mode & 0o077 == 0


def test_a_warning_comes_every_time():
    slow = """#bquant.format<block = 32, plane p = 36 bytes,
        code(i) = u8(p, byte i) * f32(p, byte 32) * u8(p, byte 31 - i)>"""
    operands = ir.quantized((4, 32), slow), ir.dense((1, 32)), ir.dense((1, 4))
    Path("slow.mlir").write_text(ir.matmul(*operands))
    for _ in range(2):
        assert "one element at a time" in run("quant-compile", "slow.mlir").stderr


def test_max_columns():
    def get_limits(*flags):
        report = run("quant-compile", "k.mlir", "--function=f", "--report", *flags).stdout
        return re.findall(r"schedule +(?:max_columns = (\d+))?", report)

    assert "" in get_limits() and set(get_limits("--max-columns=3")) == {"1", "3"}
    expect_refusal("quant-compile", "k.mlir", "--max-columns=0", saying="from 1 to")


def test_filling_goes_on_after_a_failure():
    shutil.rmtree(cache)
    Path("many.mlir").write_text("\n// -----\n".join([product("f"), "nonsense", product("g")]))
    command = ["quant-compile", "many.mlir", "--emit=cache", "--target=sm_80"]
    expect_refusal(*command, saying=["nonsense", "[3/3]"])
    assert len(get_entries()) == 2
    os.environ["BQUANT_CACHE_DIR"] = ""
    expect_refusal(*command, saying="BQUANT_CACHE_DIR")


run_tests(globals())
