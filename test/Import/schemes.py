# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A layer whose tensors look familiar, but which computes something else, is refused by name."""

import json
import re
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from checkpoints import modelopt_layer, write_gguf
from harness import expect_refusal, run, run_tests
from oracle import E4M3

rng = np.random.default_rng(0)


def model(tensors, config=None, metadata=None, file="config.json"):
    folder = Path(tempfile.mkdtemp(dir="."))
    save_file(tensors, folder / "model.safetensors", metadata)
    if config is not None:
        (folder / file).write_text(config if isinstance(config, str) else json.dumps(config))
    return folder


def quantized(**settings):
    return {"quantization_config": settings}


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def fp8(shape, scales, name="l.weight", suffix="_scale"):
    return {name: ones(*shape, dtype=E4M3), name + suffix: ones(*scales)}


def refused(folder, tensor, saying):
    expect_refusal("quant-import", folder, f"--tensor={tensor}", "--bias=false", saying=saying)


def imported(folder):
    """The tensors that some function serves."""
    lists = re.findall(r"serves = \[(.*?)\]", run("quant-import", folder).stdout, re.DOTALL)
    return set(re.findall(r'"(.*?)"', "".join(lists)))


def is_k_major(folder, tensor):
    return "k_major" in run("quant-import", folder, f"--tensor={tensor}").stdout


def test_a_size_of_one_or_a_square_decides_nothing():
    refused(model(fp8((8, 8), (1, 8))), "l.weight", "'l.weight_scale' of type f32 and shape 1x8")
    refused(model(fp8((8, 16), (1, 8))), "l.weight", "shape 1x8")
    refused(model(fp8((8, 8), (8,))), "l.weight", "its rows or its columns")
    assert imported(model(fp8((8, 8), (8,)), quantized(quant_method="quark"))) == {"l.weight"}
    assert imported(model(fp8((8, 8), (8, 1)))) == {"l.weight"}
    refused(model(fp8((256, 128), (1, 2))), "l.weight", "shape 1x2")


def test_block_size_comes_from_the_config():
    layer = fp8((200, 128), (2, 1), suffix="_scale_inv")
    assert imported(model(layer, quantized(quant_method="fp8", weight_block_size=[128, 128])))
    config = quantized(quant_method="fp8", weight_block_size=[100, 128])
    refused(model(layer, config), "l.weight", ["100x128", "'weight_block_size' in config.json"])


def test_conv1d_layers():
    name = "h.0.attn.c_proj.weight"
    square = {name: ones(8, 8), "wte.weight": ones(9, 8)}
    for config in ({"model_type": "gpt2"}, {"decoder": {"model_type": "gpt2"}}):
        assert is_k_major(model(square, config), name)
        assert not is_k_major(model(square, config), "wte.weight")
    refused(model(square), name, "no config.json")
    assert not is_k_major(model(square, {"model_type": "gpt_bigcode"}), name)
    assert is_k_major(model({"l.weight": ones(4, 8), "l.bias": ones(8)}), "l.weight")
    assert is_k_major(model({"dense.kernel": ones(4, 8)}), "dense.kernel")
    refused(model({"query.kernel": ones(4, 2, 8)}), "query.kernel", "'kernel' of rank 3")
    refused(model({"conv1.weight": ones(4, 8, 3)}), "conv1.weight", "convolution")


def test_stacks_of_experts():
    down, up = "mlp.experts.down_proj", "mlp.experts.gate_up_proj"
    square = fp8((2, 8, 8), (), down, "_weight_scale")
    assert is_k_major(model(square, {"model_type": "gpt_oss"}), down)
    refused(model(square, {"hidden_size": 8}), down, "[E, M, K] or [E, K, M]")
    assert not is_k_major(model({down: ones(2, 8, 8), up: ones(2, 16, 8)}), down)
    assert is_k_major(model({down: ones(2, 8, 8), up: ones(2, 8, 16)}), down)
    config = {"hidden_size": 4, "text_config": {"hidden_size": 8}}
    assert not is_k_major(model({down: ones(2, 8, 4)}, config), down)
    assert is_k_major(model({down: ones(2, 4, 8)}, config), down)


def test_rotations():
    layers = modelopt_layer(rng, "mlp.down_proj", (4, 32))[0] | {"mlp.up.weight": ones(4, 4)}
    for target, location, left in [
        ("re:.*down_proj$", "input", {"mlp.up.weight"}),
        ("mlp.down_proj", "output", {"mlp.up.weight"}),
        ("re:.*down_proj$", "weight_input", {"mlp.up.weight", "mlp.down_proj.weight"}),
    ]:
        groups = {"R4": {"apply": [{"targets": [target], "location": location}]}}
        folder = model(layers, quantized(transform_config={"config_groups": groups}))
        assert imported(folder) == left
    for target in ("Linear", "re:(?!mlp)"):
        groups = {"R4": {"apply": [{"targets": [target], "location": "input"}]}}
        folder = model(layers, quantized(transform_config={"config_groups": groups}))
        refused(folder, "mlp.up.weight", ["rotation", "'R4' of 'transform_config'"])
    folder = model(layers, quantized(algo_config=[{"name": "quarot"}]))
    refused(folder, "mlp.up.weight", "quarot")
    assert imported(model(layers, quantized(transform_config={}, rotation=None)))

    folder = model(layers | {"mlp.down_proj.R4_input.weight": ones(16, 16)})
    assert imported(folder) == {"mlp.up.weight"}
    refused(folder, "mlp.down_proj.weight", "R4_input")

    def describe(writer):
        writer.add_uint32("lab.hadamard.block_size", 4)
        writer.add_array("lab.hadamard.weight_names", ["a.weight"])

    path = write_gguf("rotated.gguf", {"a.weight": ones(4, 4), "b.weight": ones(4, 4)}, describe)
    assert imported(path) == {"b.weight"}
    refused(path, "a.weight", "hadamard")


def test_header_metadata():
    formats = {"a": {"format": "nvfp4"}, "b": {"format": "float8_e4m3fn"}}
    metadata = {"_quantization_metadata": json.dumps({"layers": formats}), "format": "pt"}
    tensors = modelopt_layer(rng, "a", (4, 32))[0] | fp8((4, 8), (), "b.weight")
    folder = model(tensors | {"c.weight": ones(2, 2)}, metadata=metadata)
    assert imported(folder) == {"b.weight", "c.weight"}
    refused(folder, "a.weight", "_quantization_metadata")


def test_unknown_schemes():
    tensors = modelopt_layer(rng, "l", (4, 32))[0] | {"head.weight": ones(2, 2)}
    for config, file in [
        (quantized(quant_method="novel"), "config.json"),
        ({"text_config": quantized(quant_method="novel")}, "config.json"),
        ({"quant_method": "novel"}, "quantize_config.json"),
    ]:
        folder = model(tensors, config, file=file)
        assert imported(folder) == {"head.weight"}
        refused(folder, "l.weight", ["scheme 'novel'", file])


def test_a_companion_is_never_a_matrix():
    half = ones(2, 8, dtype=np.float16)
    for layer in [
        {"l.qweight": ones(8, 8, dtype=np.int32), "l.scales": half, "l.other": half},
        {"l.weight": ones(8, 8, dtype=np.uint32), "l.scales": half, "l.biases": half},
        {"l.weight": ones(8, 8), "l.mask": ones(8, 8)},
        {"l.scales": half, "l.weight_scale_inv": half, "model.hadamard.weight": half},
    ]:
        expect_refusal("quant-import", model(layer), saying="no weights to import")


def test_a_dense_matrix_may_have_any_name():
    names = {"pos_blocks", "a.weight_packed", "table", "b.weight"}
    assert imported(model(dict.fromkeys(names, ones(4, 8)))) == names


def test_configs_as_saved():
    layer = {"c_fc.weight": ones(4, 4)}
    text = '\ufeff{"limit": [-Infinity, Infinity, NaN], "note": "NaN\\"",\r\n"model_type": "gpt2"}'
    assert is_k_major(model(layer, text), "c_fc.weight")
    for text in ('{"model_type": ', "[]", "[" * 10**5):
        expect_refusal("quant-import", model(layer, text), saying="config.json")


def test_several_tensors_by_name():
    folder = model({f"{name}.weight": ones(2, 32) for name in "abc"})
    flags = ["--tensor=c.weight", "--tensor=a.weight", "--quantize-activations=Q8"]
    text = run("quant-import", folder, *flags, "--output-type=BF16").stdout
    assert set(re.findall(r"(\w)\.weight", text)) == {"a", "c"}
    assert "32, q8>" in text


run_tests(globals())
