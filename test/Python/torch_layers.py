# REQUIRES: torch
# RUN: rm -rf %t && mkdir %t && cd %t && %if !gpu %{ %mock_cuda %} %python %s
"""`Linear` and `Experts`, on checkpoints' bytes, against NumPy."""

import copy
import pickle
from unittest import TestCase

import numpy as np
import torch

import integer_schemes
import oracle
from bquant.torch import Checkpoint, Experts, Linear, multiply_gated, share_input
from checkpoints import modelopt_layer, write_gguf
from harness import assert_close, run_tests
from torch_device import choose_device

raises = TestCase().assertRaisesRegex
device, _ = choose_device()
rng = np.random.default_rng(0)

values, stored = {}, {}
for name, shape in [("a", (24, 64)), ("b", (24, 64)), ("e", (3, 24, 64))]:
    (data,), values[name] = oracle.random_tensor(rng, "q4_0", shape, peak=(0.1, 0.4))
    stored[f"{name}.weight"] = "q4_0", data
bias = oracle.random_floats(rng, (24,))
checkpoint = Checkpoint(write_gguf("m.gguf", stored | {"a.bias": bias}))
linear, other, experts = (checkpoint.load(f"{name}.weight", device) for name in "abe")


def floats(*shape):
    return torch.tensor(oracle.random_floats(rng, shape), device=device)


def to_numpy(tensor):
    return tensor.double().cpu().numpy()


def check_linear(y, x):
    assert_close(to_numpy(y), to_numpy(x) @ values["a"].T + bias)


def test_any_leading_dimensions_and_strides():
    assert dict(checkpoint) == dict.fromkeys(stored, "q4_0")
    assert (linear.weight_bytes.cpu().numpy() == stored["a.weight"][1]).all()
    for x in [floats(64), floats(2, 3, 64), floats(64, 5).T, floats(3, 65)[:, 1:], floats(0, 64)]:
        check_linear(linear(x), x)
    assert_close(to_numpy(linear.dequantize()), values["a"])
    rows = torch.tensor([[5, 0], [23, 5]], device=device)
    assert_close(to_numpy(linear.dequantize(rows)), values["a"][rows.cpu()])


def test_experts():
    ids, mix = torch.tensor(rng.integers(0, 3, (2, 2, 2)), device=device), floats(2, 2, 2)
    chosen = values["e"][ids.cpu()]
    x = floats(2, 2, 64)
    assert_close(to_numpy(experts(x, ids)), np.einsum("abk,absmk->absm", to_numpy(x), chosen))
    x = floats(2, 2, 2, 64)
    mixed = np.einsum("absk,absmk,abs->abm", to_numpy(x), chosen, to_numpy(mix))
    assert_close(to_numpy(experts(x, ids.int(), mix)), mixed)


def test_gates():
    x = floats(1, 64)
    gates = torch.tensor(to_numpy(x) @ values["a"].T + bias)
    gelu = torch.nn.functional.gelu
    for name, active in [
        ("silu", gates * gates.sigmoid()),
        ("gelu", gelu(gates)),
        ("gelu_tanh", gelu(gates, approximate="tanh")),
    ]:
        y = multiply_gated(linear, other, x, activation=name)
        assert_close(to_numpy(y), active.numpy() * (to_numpy(x) @ values["b"].T))


def test_copies_and_moves():
    x = floats(2, 64)
    blank = copy.deepcopy(linear).to("meta").to_empty(device=device)
    blank.load_state_dict(linear.state_dict())
    for twin in (blank, pickle.loads(pickle.dumps(linear)), copy.deepcopy(linear).half()):
        assert twin(x).equal(linear(x))


def test_a_shared_input_under_compile():
    first, second = copy.deepcopy([linear, other])
    share_input([first, second])

    def run(x, z):
        return first(x), second(x), first(x), second(z)

    for count in (2, 5):
        x, z = floats(count, 64), floats(count, 64)
        for function in (
            run,
            torch.compile(run, fullgraph=True, dynamic=True, backend="aot_eager"),
        ):
            one, two, again, apart = function(x, z)
            check_linear(one, x)
            check_linear(again, x)
            assert_close(
                to_numpy(torch.cat([two, apart])), to_numpy(torch.cat([x, z])) @ values["b"].T
            )


def test_a_cuda_graph():
    if device != "cuda":
        return
    x, graph = floats(3, 64), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = linear(x)
    x.copy_(floats(3, 64))
    graph.replay()
    check_linear(y, x)


def test_scales_and_sorted_columns():
    shuffled = integer_schemes.gptq(rng, (16, 128), act_order=True)
    tensors, weights = modelopt_layer(rng, "l", (16, 128))
    factors = tensors["l.pre_quant_scale"] = oracle.random_floats(rng, (128,))
    settings = {"quantization_config": {"quant_method": "modelopt", "quant_algo": "NVFP4"}}
    x = floats(1, 128)
    for folder, name, expected in [
        (shuffled.save(), shuffled.codes, shuffled.weights),
        (integer_schemes.save_model(tensors, settings), "l.weight", weights * factors),
    ]:
        layer = Checkpoint(folder).load(name, device)
        assert not layer.reads_x_as_it_is()
        assert_close(to_numpy(layer(x)), to_numpy(x) @ expected.T)
        assert_close(to_numpy(layer.dequantize()), expected)


def test_rounding():
    dense = floats(16, 64)
    layer = Linear.from_dense(dense, "nvfp4")
    scale = np.float32(layer.tensor_scale.item())
    planes = oracle.quantize("nvfp4", dense.cpu().numpy(), scale)
    assert np.isclose(scale * 6 * 448, dense.abs().max().item())
    assert_close(to_numpy(layer.dequantize()), oracle.decode("nvfp4", *planes) * scale)
    assert Experts.from_dense(dense.view(2, 8, 64), "nvfp4").weight_codes.shape == (2, 8, 32)


def test_mistakes():
    x, ids = floats(2, 64), torch.zeros(2, 2, dtype=torch.int64, device=device)
    for error, saying, call in [
        (ValueError, "must end in 64", lambda: linear(floats(2, 32))),
        (TypeError, "x must be float32", lambda: linear(x.double())),
        (TypeError, "ids must be int32", lambda: experts(x, ids.float())),
        (ValueError, "suits no ids", lambda: experts(floats(3, 64), ids)),
        (ValueError, "must have 864 bytes", lambda: Linear(linear.type, {"blocks": x})(x)),
        (ValueError, "of rank 2", lambda: Linear(experts.type, {"blocks": x})),
        (ValueError, "not all finite", lambda: Linear.from_dense(x / 0, "nvfp4")),
        (KeyError, "no layer 'c'", lambda: checkpoint.load("c")),
        (ValueError, "absent.gguf", lambda: Checkpoint("absent.gguf")),
        (RuntimeError, "no gradient", lambda: linear(x.clone().requires_grad_()).sum().backward()),
    ]:
        with raises(error, saying):
            call()


run_tests(globals())
