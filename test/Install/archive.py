# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %if !gpu %{ %mock_cuda %} %python %s %cmake %build %cxx %cuda_include
"""The archive, unpacked anywhere, runs the main job and serves other CMake projects."""

import sys
import tarfile
from pathlib import Path

import numpy as np

from checkpoints import write_gguf
from harness import assert_close, expect_refusal, run, run_tests
from oracle import random_floats, random_tensor

cmake, build, cxx, cuda_include = map(Path, sys.argv[1:])
here = Path(__file__).parent

run(cmake.with_name("cpack"), "--config", build / "CPackConfig.cmake", "-B", "package")
with tarfile.open(next(Path("package").glob("*.tar.gz"))) as archive:
    archive.extractall("un packed")
(prefix,) = Path("un packed").absolute().iterdir()
examples = prefix / "share/bquant/examples"


def build_project(source, folder, **variables):
    variables |= {"CMAKE_PREFIX_PATH": prefix, "CMAKE_CXX_COMPILER": cxx}
    run(cmake, "-GNinja", "-S", source, "-B", folder, *(f"-D{k}={v}" for k, v in variables.items()))
    run(cmake, "--build", folder)


def test_main_job():
    flags = ["--shape=M=128,K=256,L=1", "--device=sim", "--verify"]
    assert (
        "verify passed"
        in run(prefix / "bin/quant-run", examples / "nvfp4_gemv.mlir", *flags).stdout
    )


def test_engine_example():
    rng = np.random.default_rng(0)
    (first,), _ = random_tensor(rng, "q4_K", (70, 512))
    (second,), weights = random_tensor(rng, "q4_K", (70, 512))
    model = Path("model.gguf").absolute()
    tensors = {"a.weight": ("q4_K", first), "b.weight": ("q4_K", second)}
    write_gguf(model, tensors, lambda writer: writer.add_token_list(["a", "bc"]))
    driver = build / "test/mock-cuda/libcuda.so"
    build_project(
        examples / "engine",
        "engine",
        MODEL=model,
        GPUS="sm_80",
        CUDA_DRIVER=driver,
        CUDA_INCLUDE_DIR=cuda_include,
    )

    x = random_floats(rng, (3, 512))
    x.tofile("x.f32")
    run("engine/run-layer", model, "b.weight", "x.f32", "y.f32")
    assert_close(np.fromfile("y.f32", np.float32).reshape(3, 70), x @ weights.T, "q8")
    expect_refusal("engine/run-layer", model, "c.weight", "x.f32", "y.f32", saying="'c.weight'")


def test_vulkan_example():
    rng = np.random.default_rng(1)
    (blocks,), weights = random_tensor(rng, "iq2_xs", (70, 512))
    model = Path("tables.gguf").absolute()
    write_gguf(model, {"a.weight": ("iq2_xs", blocks)}, lambda writer: None)
    build_project(examples / "vulkan", "layer", MODEL=model)
    for tokens in (1, 40):
        x = random_floats(rng, (tokens, 512))
        x.tofile("x.f32")
        run("layer/record-layer", model, "a.weight", "x.f32", "y.f32")
        assert_close(np.fromfile("y.f32", np.float32).reshape(tokens, 70), x @ weights.T, "q8")


def test_compiler_libraries():
    build_project(
        here / "Inputs/client", "client", OPT_SOURCE=here / "../../tools/quant-opt/quant-opt.cpp"
    )
    assert "nvvm." in run("client/my-opt", examples / "nvfp4_gemv.mlir", "--bquant-pipeline").stdout


def test_plugin():
    plugin = next(prefix.glob("lib*/BQuantPlugin.so"))
    flags = [
        examples / "nvfp4_gemv.mlir",
        "--pass-pipeline=builtin.module(bquant-pipeline{shape=M=128,K=256,L=1})",
    ]
    stock = run(
        "mlir-opt", f"--load-dialect-plugin={plugin}", f"--load-pass-plugin={plugin}", *flags
    )
    assert "nvvm." in stock.stdout and stock.stdout == run(prefix / "bin/quant-opt", *flags).stdout


run_tests(globals())
