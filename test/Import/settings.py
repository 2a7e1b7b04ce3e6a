# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A broken config is refused by the name of its key, and a broken scheme by its place."""

import copy
import json
from pathlib import Path

import numpy as np

from harness import expect_refusal, run, run_tests
from integer_schemes import awq, bitsandbytes, gptq, int8, mlx, packed

rng = np.random.default_rng(0)
SHAPE = (16, 128)


def refuse(layer, folder, saying, *flags):
    expect_refusal("quant-import", folder, f"--tensor={layer.codes}", *flags, saying=saying)


def test_keys():
    wrong_sizes = [None, 0, -7, 48, 2**40, 1.5, "many", [32, 32], {}]
    for layer, changes in [
        (gptq(rng, SHAPE), {"bits": [None, 3, 8, "four", True], "group_size": wrong_sizes}),
        (gptq(rng, SHAPE), {"checkpoint_format": ["marlin", 2], "desc_act": ["yes"]}),
        (awq(rng, SHAPE), {"version": ["gemv"], "zero_point": [None, False], "bits": [8]}),
        (awq(rng, SHAPE), {"group_size": wrong_sizes, "quant_method": ["hqq", 4]}),
        (mlx(rng, SHAPE), {"bits": [None, 7, 2], "group_size": wrong_sizes}),
        (packed(rng, SHAPE), {"format": [None, "marlin-24"]}),
    ]:
        for key, values in changes.items():
            for value in values:
                refuse(layer, layer.save(**{key: value}), f"'{key}'")


def test_keys_of_groups():
    for layer, changes in [
        (packed(rng, SHAPE), {"num_bits": [None, 3, 8], "group_size": [None, 0, 64]}),
        (packed(rng, SHAPE), {"type": ["float"], "strategy": ["block"], "actorder": ["group"]}),
        (int8(rng, SHAPE), {"symmetric": [None, False], "strategy": ["group"]}),
    ]:
        for key, values in changes.items():
            for value in values:
                groups = copy.deepcopy(layer.settings["config_groups"])
                groups["0"]["weights"][key] = value
                refuse(layer, layer.save(config_groups=groups), f"{key}'")


def test_keys_in_a_tensor():
    for key, values in {
        "shape": [None, [16, 64], [16, 128, 1], [-16, -128]],
        "blocksize": [None, 0, 32],
        "nested_offset": [None, 1e99, "small"],
        "quant_type": ["int4"],
    }.items():
        for value in values:
            layer = bitsandbytes(rng, SHAPE, nested=4, changes={key: value})
            refuse(layer, layer.save(), f"'{key}")


def test_two_files():
    layer = gptq(rng, SHAPE, version=2)
    folder = layer.save(checkpoint_format=None)
    (folder / "quantize_config.json").write_text(json.dumps(layer.settings))
    assert "gptq4_v2" in run("quant-import", folder).stdout
    (folder / "quantize_config.json").write_text(json.dumps(layer.settings | {"format": "gptq"}))
    refuse(layer, folder, ["'checkpoint_format' in quantize_config.json", "'format'"])


def test_companions():
    layer = gptq(rng, SHAPE, act_order=True)
    layer.tensors["g_idx"][5] = 4
    refuse(layer, layer.save(), "has group 4 in 'l.g_idx', but only 4 groups")
    del layer.tensors["g_idx"]
    refuse(layer, layer.save(), "'desc_act'")
    layer = packed(rng, SHAPE, symmetric=True)
    layer.tensors["weight_zero_point"] = np.ones((2, 4), np.int32)
    refuse(layer, layer.save(), "unknown companion, 'l.weight_zero_point'")
    layer = bitsandbytes(rng, SHAPE)
    layer.tensors["weight.quant_map"] = np.full(16, np.nan, np.float32)
    refuse(layer, layer.save(), ["'l.weight.quant_map'", "finite"])


def test_a_wrapped_zero_point():
    for bits in (2, 4, 8):
        old, new = (gptq(rng, SHAPE, bits, version=version) for version in (1, 2))
        for layer in (old, new):
            layer.tensors["qzeros"][-1, -1] |= np.int32(-1 << 32 - bits)
        refuse(old, old.save(), "a field of all ones in 'l.qzeros'")
        assert "func.func" in run("quant-import", new.save()).stdout


def test_schemes_of_users():
    layer = int8(rng, SHAPE)
    layer.tensors = {"mine": layer.tensors["weight"]}
    folder, path = layer.save(), Path("mine.yaml")
    sound = """schemes:
  - name: mine
    codes: [mine]
    steps:
      - {tensor: data, types: [i8], shape: "M, K"}
    format: mine
    definition: block = 1, plane data = 1 byte, code(i) = i8(data, byte 0)
"""
    for encoding, newline in [("utf-8", "\n"), ("utf-8-sig", "\r\n")]:
        path.write_text(sound, encoding, newline=newline)
        assert "@mine_16x128" in run("quant-import", folder, f"--schemes={path}").stdout
    for old, new, saying in [
        (sound, "", "mine.yaml"),
        ("types:", "kinds:", ["mine.yaml", "line 5", "'types'"]),
        ("format: mine", "format: mine\n    colour: red", ["line 7", "'colour'"]),
        ('"M, K"', '"M, 2 *"', "the formula '2 *'"),
        ('"M, K"', '"M, L"', "uses 'K', which no step has set"),
        ("block = 1", "block = {K / 0}", "divides by 0"),
        ("block = 1", "block = {K", "nothing closes"),
        ("byte 0", "byte 1", "this field ends in byte 1"),
        ("1 byte", "2 bytes", "needs 4096 bytes"),
        ("tensor: data", "tensor: other", "one tensor for each plane"),
        ("format: mine", "format: a b", "the name of a format"),
    ]:
        path.write_text(sound.replace(old, new))
        refuse(layer, folder, saying, f"--schemes={path}")


run_tests(globals())
