# REQUIRES: llama
# RUN: rm -rf %t && mkdir %t && cd %t && env BQUANT_CACHE_DIR=%t/cache %python %s
"""Where the plugin is slower, wrong or broken, llama.cpp gives the bits that it gives alone."""

import shutil
import subprocess
from pathlib import Path

from harness import run_tests
from llama import BUILD, batch, decode, run_program, write_model

write_model("m.gguf", "llama", layers=1)
COMMANDS = "load m m.gguf 99 0", *[batch("m", 1, 1)] * 3
alone, _ = decode(*COMMANDS, plugin=False)


def expect_unchanged(**settings):
    """Returns the plugin's lines, without those of its progress."""
    logits, printed = decode(*COMMANDS, **settings)
    assert (logits == alone).all()
    return [line for line in printed.splitlines() if not line.startswith("bquant: compiling 5")]


def forget(prefix=b""):
    for entry in Path("cache").glob("llvmcache-*"):
        if prefix in entry.read_bytes():
            entry.unlink()


def test_a_build_that_does_not_match():
    (line,) = expect_unchanged(backend="other-backend")
    assert "not the build of llama.cpp" in line
    (line,) = expect_unchanged(BQUANT_MOCK_CARDS=75)
    assert "older than sm_80" in line


def test_a_failed_compile():
    Path("cuda/bin").mkdir(parents=True)
    shutil.copy(shutil.which("false"), "cuda/bin/ptxas")
    for settings, saying in [
        ({"BQUANT_COMPILER": "./absent"}, "cannot run './absent'"),
        ({"BQUANT_COMPILER": "true"}, "not of this plugin's build"),
        ({"CUDA_HOME": "cuda"}, "ptxas failed"),
        ({"BQUANT_CACHE_DIR": "m.gguf/cache"}, "cannot write to the cache"),
    ]:
        (line,) = expect_unchanged(BQUANT_LOG="0", **settings)
        assert "compiling failed" in line and saying in line, line


def test_the_faster_side_wins_and_is_remembered():
    for settings in ({"BQUANT_MOCK_HOST_US": 1}, {"BQUANT_COMPILER": "./absent"}):
        lines = expect_unchanged(**settings)
        assert len(lines) == 5 and all(" leaves " in it and "against ggml's" in it for it in lines)
    _, printed = decode(*COMMANDS, BQUANT_MOCK_HOST_US=1, BQUANT_TIMING=0)
    assert printed.count(" takes ") == 5


def test_a_result_that_differs_is_never_taken():
    forget(b"verdict")
    for timing in (1, 0):
        _, printed = decode(*COMMANDS, BQUANT_MOCK_WRONG_PRODUCTS=1, BQUANT_TIMING=timing)
        assert printed.count("differs by") == 5 and " takes " not in printed, printed


def test_a_damaged_cache():
    forget(b"verdict")
    whole, _ = decode(*COMMANDS)
    assert (whole != alone).any()
    for i, entry in enumerate(sorted(Path("cache").glob("llvmcache-*"))):
        data = entry.read_bytes()
        entry.write_bytes([b"", data[:-9], data[:-9] + b"?" + data[-8:]][i % 3])
    logits, printed = decode(*COMMANDS)
    assert (logits == whole).all() and "compiling 5 functions" in printed


def test_preparing_spares_all_compiling():
    forget()
    run_program("quant-llama-prepare", "m.gguf", "--ubatch-size=7", plugin=False)
    batches = [batch("m", 1, 7), batch("m", 2, 1), batch("m", 1, 1)]
    _, printed = decode(COMMANDS[0], *batches, BQUANT_MOCK_HOST_US=1)
    assert "compiling" not in printed and " takes " in printed and " leaves " not in printed


def test_the_plugin_holds_no_llvm():
    listing = subprocess.check_output(["llvm-nm", "-C", BUILD / "libggml-bquant.so"], text=True)
    assert "bquant::llama::" in listing and "llvm::" not in listing and "mlir::" not in listing


run_tests(globals())
