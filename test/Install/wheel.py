# REQUIRES: wheel
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %cmake %build %examples
"""The wheel, in a fresh environment, needs no LLVM and no Toolkit, and serves CMake projects."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np

from checkpoints import write_gguf
from harness import expect_refusal, run, run_tests

cmake, build, examples = map(Path, sys.argv[1:])
(wheel,) = build.glob("dist/*.whl")
home = Path("my env").absolute()
gemv = examples / "nvfp4_gemv.mlir"

for name in ("PYTHONPATH", "CUDA_HOME"):
    os.environ.pop(name, None)
run(sys.executable, "-m", "venv", home)
run(home / "bin/python", "-m", "pip", "install", wheel)
# Of the machine's programs, only a C compiler is left.
Path("programs").mkdir()
for name in ("cc", "ar", "as", "ld", "ranlib", "dirname", "readlink", "ninja", "readelf"):
    Path("programs", name).symlink_to(shutil.which(name))
os.environ |= {"PATH": f"{home}/bin:{Path('programs').absolute()}", "BQUANT_CACHE_DIR": ""}
prefix = Path(run("python", "-c", "import bquant; print(bquant.get_prefix())").stdout.strip())


def test_the_file():
    assert wheel.stat().st_size < 40e6 and "-py3-none-manylinux" in wheel.name
    needed = re.findall(
        r"NEEDED.*\[lib(.*?)\.so", run("readelf", "-d", prefix / "bin/bquant").stdout
    )
    assert "c" in needed and set(needed) <= {"c", "m", "gcc_s", "stdc++"}, needed


def test_main_job():
    flags = ["--shape=M=128,K=256,L=1", "--device=sim", "--verify"]
    assert "verify passed" in run("quant-run", gemv, *flags).stdout
    for tool in ("compile", "format", "import", "opt", "run", "tune"):
        assert f"quant-{tool} (bquant)" in run(f"quant-{tool}", "--version").stdout


def test_a_checkpoint_is_imported_and_compiled():
    script = """import bquant, importlib.util, subprocess
text = subprocess.check_output(["quant-import", "model.gguf"], text=True)
print(*bquant.compile_library(text, max_columns=1))
print(*(importlib.util.find_spec(f"bquant.{it}").name for it in ("torch", "transformers")))"""
    write_gguf("model.gguf", {"w": ("q8_0", np.zeros((16, 68), np.uint8))})
    printed = run("python", "-c", script).stdout
    assert printed.split() == ["q8_0_16x64", "bquant.torch", "bquant.transformers"]


def test_ptxas_and_libdevice_come_from_wheels():
    script = """import bquant, sys
print(*bquant.compile_library(open(sys.argv[1]).read(), max_columns=1))"""
    swiglu = examples / "swiglu.mlir"
    assert "swiglu" in run("python", "-c", script, swiglu).stdout
    cuda = prefix.parent / "nvidia/cu13"
    for part, saying in [("nvvm", "cannot find libdevice"), ("bin", "cannot find ptxas")]:
        (cuda / part).rename(cuda / "hidden")
        flags = ["--max-columns=1", "-o", "k.cubin"]
        expect_refusal("quant-compile", gemv if part == "bin" else swiglu, *flags, saying=saying)
        (cuda / "hidden").rename(cuda / part)


def test_cmake_package():
    Path("client").mkdir()
    Path("client/CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.25)
project(client C)
find_package(BQuant 0.2 REQUIRED)
bquant_add_kernels(kernels SOURCES "{gemv}" SHAPE M=128 K=256 L=1)
""")
    run(cmake, "-GNinja", "-S", "client", "-B", "client/out", f"-DCMAKE_PREFIX_PATH={prefix}")
    run(cmake, "--build", "client/out")
    assert Path("client/out/kernels.kernels/nvfp4_gemv.h").exists()
    assert (prefix / "include/bquant/Runtime/abi.h").exists()


run_tests(globals())
