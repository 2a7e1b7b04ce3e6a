# REQUIRES: torch
# RUN: rm -rf %t && mkdir %t && cd %t && %if !gpu %{ %mock_cuda %} %python %s
"""Compiled functions as PyTorch ops: eager, under torch.compile and, on a GPU, in a CUDA graph."""

import copy
import pickle
import sys
from pathlib import Path
from unittest import TestCase

import numpy as np
import torch

import bquant.torch
from bquant.torch import _devices
from harness import assert_close, run, run_tests
from oracle import random_floats, random_tensor
from torch_device import choose_device

raises = TestCase().assertRaisesRegex
device, target = choose_device()
rng = np.random.default_rng(0)

Path("k.mlir").write_text("""
func.func @linear(%w: !bquant.tensor<48x128, nvfp4>, %x: tensor<?x128xf32>) -> tensor<?x48xf32> {
  %y = bquant.matmul %w, %x : !bquant.tensor<48x128, nvfp4>, tensor<?x128xf32> -> tensor<?x48xf32>
  return %y : tensor<?x48xf32>
}
func.func @experts(%w: !bquant.tensor<4x16x64, f16>, %x: tensor<?x64xf32>, %ids: tensor<?x2xi32>)
    -> tensor<?x2x16xf32> {
  %y = bquant.matmul %w, %x ids(%ids : tensor<?x2xi32>)
      : !bquant.tensor<4x16x64, f16>, tensor<?x64xf32> -> tensor<?x2x16xf32>
  return %y : tensor<?x2x16xf32>
}
""")
run("quant-compile", "k.mlir", f"--target={target}", "--emit=shared", "-o", "libk.so")
ops = bquant.torch.load("libk.so")
linear = ops["linear"]


def tensor(array):
    return torch.tensor(array, device=device)


def floats(*shape):
    return tensor(random_floats(rng, shape))


planes, values = random_tensor(rng, "nvfp4", (48, 128))
codes, scales = tensor(planes[0]), tensor(planes[1]).view(torch.float8_e4m3fn)
stack = floats(4, 16, 64).half()


def check_linear(y, x):
    assert_close(y.cpu().numpy(), (x.double() @ tensor(values).double().T).cpu().numpy())


def check_experts(y, x, ids):
    expected = torch.einsum("tk,tsmk->tsm", x.double(), stack.double()[ids])
    assert_close(y.cpu().numpy(), expected.cpu().numpy())


def test_eager():
    assert bquant.torch.load(Path("libk.so").absolute()) is ops
    for columns in (1, 5):
        x = floats(columns, 128)
        check_linear(linear(codes, scales, x), x)
    assert linear(codes, scales, floats(0, 128)).shape == (0, 48)
    x, ids = floats(2, 64), tensor(np.int32([[3, 0], [1, 1]]))
    check_experts(ops["experts"](stack, x, ids), x, ids)


def test_misfits_are_refused():
    x = floats(2, 128)
    for arguments, error, message in [
        ((codes, x), TypeError, "but got 2"),
        ((codes, scales, x.half()), TypeError, "must be f32, but is f16"),
        ((scales, codes, x), ValueError, r"must have shape \(48, 64\)"),
        ((codes, scales, floats(128, 2).T), ValueError, "must have strides"),
    ]:
        with raises(error, message):
            linear(*arguments)
    with raises(TypeError, "but is bf16"):
        ops["experts"](stack.bfloat16(), floats(1, 64), tensor(np.int32([[0, 0]])))
    with raises(ValueError, "on one CUDA device"):
        _devices.get_common_device(linear.signature, [codes, scales, x.to("meta")])


def test_torch_compile():
    def layer(x):
        return linear(codes, scales, x * 2) / 2

    compiled = torch.compile(layer, fullgraph=True, dynamic=True)
    for columns, stance in [(3, "default"), (7, "fail_on_recompile")]:
        x = floats(columns, 128)
        with torch.compiler.set_stance(stance):
            check_linear(compiled(x), x)


def test_backward_raises():
    def layer(x):
        return x.sum() + linear(codes, scales, x).sum()

    for function in (layer, torch.compile(layer, fullgraph=True)):
        loss = function(floats(2, 128).requires_grad_())
        with raises(RuntimeError, "linear: a bquant op has no gradient"):
            loss.backward()
    x = floats(2, 128).requires_grad_()
    (x.sum() + linear(codes, scales, x).detach().sum()).backward()
    assert torch.equal(x.grad, torch.ones_like(x))


def test_sizes_that_depend_on_data():
    @torch.compile(fullgraph=True)
    def layer(x, mask):
        return linear(codes, scales, x[mask])

    x = floats(4, 128)
    for mask in ([True, False, True, True], [False, True, False, False]):
        check_linear(layer(x, tensor(mask)), x[tensor(mask)])
    assert layer(x, tensor([False] * 4)).shape == (0, 48)


def test_misaligned_views():
    def layer(flat):
        return linear(codes, scales, (flat * 2)[1:].view(2, 128))

    flat = floats(257)
    for function in (layer, torch.compile(layer, fullgraph=True)):
        check_linear(function(flat), 2 * flat[1:].view(2, 128))
    shifted = torch.cat([codes.new_zeros(1), codes.flatten()])[1:].view_as(codes)
    x = floats(2, 128)
    with TestCase().assertWarnsRegex(UserWarning, "copied for each call"):
        check_linear(linear(shifted, scales, x, weights_ready=True), x)


def test_copies_of_a_module():
    module = torch.nn.Module()
    module.op, module.ops = linear, ops
    module.register_buffer("codes", codes)
    for twin in (copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        assert twin.ops is ops
        assert twin.codes.data_ptr() != codes.data_ptr()
        x = floats(2, 128)
        check_linear(twin.op(twin.codes, scales, x), x)


def test_ops_from_text():
    text = Path("k.mlir").read_text()
    compiled = bquant.compile(text, target=target, max_columns=4)
    assert bquant.compile(text, target=target, max_columns=4) is compiled
    x = floats(2, 128)
    check_linear(compiled["linear"](codes, scales, x), x)
    # Another process has no such file, and compiles the text again.
    Path("op.pickle").write_bytes(pickle.dumps(compiled["linear"]))
    script = "import pickle; print(pickle.load(open('op.pickle', 'rb')).op)"
    assert run(sys.executable, "-c", script).stdout.strip() == str(compiled["linear"].op)


def check_graph_and_stream():
    x, ids = floats(2, 64), tensor(np.int32([[0, 1], [2, 3]]))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = ops["experts"](stack, x, ids, weights_ready=True)
    x.copy_(floats(2, 64))
    ids.copy_(tensor(np.int32([[3, 3], [1, 0]])))
    graph.replay()
    check_experts(y, x, ids)

    # On any other stream than the current one, the op would not wait for its input.
    source, x = floats(4, 128), floats(4, 128)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        y = linear(codes, scales, x.copy_(source))
    torch.cuda.synchronize()
    check_linear(y, source)


run_tests(globals())
if device == "cuda":
    check_graph_and_stream()
