# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Each naming scheme imports to a function that computes what its weights mean."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from checkpoints import modelopt_layer, write_gguf
from harness import assert_close, on, run, run_kernel, run_tests
from integer_schemes import save_model
from oracle import E2M1, E4M3, E5M2, E8M0, random_floats, random_tensor

rng = np.random.default_rng(2)
BF16 = ml_dtypes.bfloat16
IDS = np.array([[2, 0], [1, 1], [-1, 2]], np.int32)


def multiply(path, tensor, inputs, *flags):
    plain = [] if any("quantize" in flag for flag in flags) else ["--quantize-activations=none"]
    ir = run("quant-import", path, f"--tensor={tensor}", "--activations=f32", *plain, *flags).stdout
    return run_kernel(ir, inputs, "--device=host", f"--weights={path}")


def check(path, tensor, weights, *flags, bias=0):
    if weights.ndim == 2:
        x = random_floats(rng, (3, weights.shape[-1]))
        inputs, expected = [x], x @ weights.astype(np.float64).T + bias
    else:
        x = random_floats(rng, (*IDS.shape, weights.shape[-1]))
        sums = np.einsum("tsk,tsmk->tsm", x, weights.astype(np.float64)[IDS])
        biases = np.broadcast_to(bias, weights.shape[:2])[IDS]
        inputs, expected = [x, IDS], (sums + biases) * (IDS >= 0)[..., None]
    assert_close(multiply(path, tensor, inputs, *flags), expected, what=f"{path} {tensor}")


def saved(tensors):
    save_file(tensors, "layer.safetensors")
    return "layer.safetensors"


def test_gguf_scales_parts_and_alignment():
    (matrix,), values = random_tensor(rng, "gguf_nvfp4", (5, 128))
    (stack,), experts = random_tensor(rng, "gguf_nvfp4", (3, 5, 64))
    scales = np.array([0.5, 3, 0.01], np.float32)
    tensors = {
        "up.weight": ("gguf_nvfp4", matrix),
        "exps.weight": ("gguf_nvfp4", stack),
        "up.scale": scales[1:2],
        "exps.scale": scales,
    }
    write_gguf(Path("split.gguf"), tensors, split_max_tensors=2)
    check("split-00001-of-00002.gguf", "exps.weight", experts * scales[:, None, None])
    for alignment in (1, 4096):
        write_gguf("m.gguf", tensors, lambda writer, n=alignment: writer.add_custom_alignment(n))
        check("m.gguf", "up.weight", values * 3)


def test_modelopt_in_shards():
    tensors, weights = modelopt_layer(rng, "l", (9, 48))
    for name, tensor in tensors.items():
        save_file({name: tensor}, f"{name}.safetensors")
    index = {"weight_map": {name: f"{name}.safetensors" for name in tensors}}
    Path("model.safetensors.index.json").write_text(json.dumps(index))
    check("model.safetensors.index.json", "l.weight", weights)


def test_global_scales_divide():
    (codes, scales), values = random_tensor(rng, "nvfp4", (9, 48))
    layer = {"l.weight_scale": scales.view(E4M3)}
    compressed = layer | {
        "l.weight_packed": codes,
        "l.weight_global_scale": np.array([5], np.float32),
        "l.input_global_scale": np.array([2**12], np.float32),
    }
    modelopt = layer | {
        "l.weight": codes,
        "l.weight_scale_2": np.array(0.2, np.float32),
        "l.input_scale": np.array(2**-12, np.float32),
    }
    check(saved(compressed), "l.weight_packed", values / 5)

    # These are exact in NVFP4 with a tensor scale of 2^-12, and round to zero without it.
    x = random_floats(rng, (2, 48)).astype(E2M1).astype(np.float32)
    x[:, ::16] = 6
    x *= 2**-14
    for tensors, name in [(compressed, "l.weight_packed"), (modelopt, "l.weight")]:
        y = multiply(saved(tensors), name, [x], "--quantize-activations=nvfp4")
        assert_close(y, x @ values.astype(np.float64).T / 5, what=name)


def test_microscaling():
    (codes, scales), values = random_tensor(rng, "mxfp4", (3, 6, 96))
    check(
        saved({"l.weight_packed": codes[0], "l.weight_scale": scales[0]}),
        "l.weight_packed",
        values[0],
    )
    bias = random_floats(rng, (3, 6), "bf16")
    path = saved(
        {
            "down_blocks": codes.reshape(3, 6, 3, 16),
            "down_scales": scales,
            "down_bias": bias.astype(BF16),
        }
    )
    check(path, "down_blocks", values, bias=bias)
    check(path, "down_blocks", values, "--bias", bias=bias)
    check(path, "down_blocks", values, "--bias=false")

    (codes, scales), values = random_tensor(rng, "mxfp8", (6, 96))
    check(saved({"l.weight": codes.view(E4M3), "l.weight_scale": scales}), "l.weight", values)


def test_fp8():
    codes = random_floats(rng, (130, 256)).astype(E4M3)
    for suffix, shape, dtype, repeats in [
        ("weight_scale", (), np.float32, (130, 256)),
        ("weight_scale", (130, 1), BF16, (1, 256)),
        ("weight_scale_inv", (2, 2), np.float32, (128, 128)),
        ("weight_scale", (2, 1, 2, 1), BF16, (128, 128)),
        ("scale", (2, 2), E8M0, (128, 128)),
    ]:
        scales = np.asarray(rng.uniform(0.1, 30, shape)).astype(dtype)
        grid = scales.astype(np.float64).reshape(-1, 256 // repeats[1])
        weights = codes.astype(np.float64) * np.kron(grid, np.ones(repeats))[:130]
        check(saved({"l.weight": codes, f"l.{suffix}": scales}), "l.weight", weights)


def test_one_row_of_block_scales():
    # There are as many blocks along K as there are rows.
    codes, scales = random_floats(rng, (4, 512)).astype(E4M3), np.float32([[1, 2, 4, 8]])
    path = saved({"l.weight": codes, "l.weight_scale_inv": scales})
    check(path, "l.weight", codes.astype(np.float64) * scales.repeat(128))


def described(tensors, **config):
    return save_model({name: np.ascontiguousarray(t) for name, t in tensors.items()}, config)


def test_more_kinds_of_fp8():
    codes = random_floats(rng, (130, 200))
    scales = rng.uniform(0.1, 30, (2, 2)).astype(np.float32)
    spread = np.kron(scales.astype(np.float64), np.ones((128, 128)))[:130, :200]
    for dtype in (E4M3, E5M2):
        values = codes.astype(dtype)
        path = saved({"l.weight": values, "l.weight_scale_inv": scales})
        check(path, "l.weight", values.astype(np.float64) * spread)
    path = saved({"l.weight": values, "l.weight_scale": np.float32([3])})
    check(path, "l.weight", values.astype(np.float64) * 3)


def test_mxfp4_in_other_types():
    (codes, scales), values = random_tensor(rng, "mxfp4", (6, 96))
    words = {"l.weight": codes.view(np.uint32), "l.scales": scales}
    check(described(words, quantization={"mode": "mxfp4"}), "l.weight", values)
    signed = {"l.weight": codes.view(np.int8), "l.scale": scales.view(E8M0)}
    check(described(signed, expert_dtype="fp4"), "l.weight", values)


def test_k_before_m():
    weights, bias = random_floats(rng, (24, 40)), random_floats(rng, 24)
    for name in ("c_fc.weight", "c_fc.kernel"):
        path = described({name: weights.T, "c_fc.bias": bias}, model_type="gpt2")
        check(path, name, weights, bias=bias)

    name = "experts.down_proj"
    codes = random_floats(rng, (3, 130, 256)).astype(E4M3)
    for shape in [(3, 1, 1), (3, 130, 1), (3, 2, 2)]:
        scales = rng.uniform(0.1, 30, shape).astype(np.float32)
        spread = scales.repeat(128, 1)[:, :130].repeat(128, 2) if shape[2] == 2 else scales
        tensors = {name: codes.swapaxes(1, 2), f"{name}_weight_scale": scales.swapaxes(1, 2)}
        check(described(tensors, model_type="llama4"), name, codes.astype(np.float64) * spread)

    (codes, scales), values = random_tensor(rng, "nvfp4", (3, 10, 64))
    tensors = {name: codes.swapaxes(1, 2), f"{name}_weight_scale": scales.view(E4M3).swapaxes(1, 2)}
    check(described(tensors | {f"{name}_weight_scale_2": np.float32([2])}), name, values * 2)


def test_smoothing():
    tensors, weights = modelopt_layer(rng, "l", (9, 48))
    factors = rng.uniform(0.1, 10, 48).astype(BF16)
    path = saved(tensors | {"l.pre_quant_scale": factors})
    check(path, "l.weight", weights * factors.astype(np.float64))


def test_fp4_activations_of_any_size():
    tensors, weights = modelopt_layer(rng, "l", (9, 48))
    path = saved(tensors)
    ir = run("quant-import", path, "--activations=f32", "--quantize-activations=nvfp4").stdout
    # These are exact in NVFP4 once the tensor scale fits them.
    x = random_floats(rng, (2, 48)).astype(E2M1).astype(np.float32)
    x[:, ::16] = 6
    for device in (["--device=host"], on("sm_90"), on("sm_120a")):
        for size in (np.float32(448 * 2.0**-40), np.float32(448 * 2.0**30)):
            y = run_kernel(ir, [x * size], *device, f"--weights={path}", "--shape=N=2")
            assert_close(y, (x * size) @ weights.T, what=f"{device} {size}")
        assert not run_kernel(ir, [0 * x], *device, f"--weights={path}", "--shape=N=2").any()


def test_the_index_overrides_a_shard():
    old, new = random_floats(rng, (2, 4, 8))
    save_file({"a.weight": old, "b.weight": old}, "first.safetensors")
    save_file({"a.weight": new}, "second.safetensors")
    homes = {"a.weight": "second.safetensors", "b.weight": "first.safetensors"}
    Path("overlay.json").write_text(json.dumps({"weight_map": homes}))
    check("overlay.json", "a.weight", new)
    check("overlay.json", "b.weight", old)


def test_default_and_output_types():
    weights, x = random_floats(rng, (40, 7), "bf16"), random_floats(rng, (2, 7), "bf16")
    path = saved({"l.weight": weights.astype(BF16)})
    assert "-> tensor<?x40xbf16>" in run("quant-import", path).stdout
    ir = run("quant-import", path, "--output-type=f32").stdout
    assert "%x: tensor<?x7xbf16>" in ir
    y = run_kernel(ir, [x], "--device=host", f"--weights={path}")
    assert_close(y, x @ weights.astype(np.float64).T)


run_tests(globals())
