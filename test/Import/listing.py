# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Which tensors are recognized as what, which are skipped, and which function serves each."""

import json
import re
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from checkpoints import gguf_string, modelopt_layer, raw_gguf, write_gguf
from harness import expect_refusal, run, run_tests
from oracle import E4M3, E8M0, FORMATS, GGUF_TYPE_IDS

rng = np.random.default_rng(1)


def listing(path):
    """The format, shape and note of each tensor."""
    rows = run("quant-import", "--list", path).stdout.splitlines()[1:]
    return {row[0]: tuple(row[1:]) for row in (re.split(r"  +", line) for line in rows)}


def served(ir):
    functions = re.findall(r"func\.func @(\w+).*?bquant\.serves = \[(.*?)\]\} \{", ir, re.DOTALL)
    return {name: re.findall(r'"(.*?)"', names) for name, names in functions}


def q8_0(*shape):
    return "q8_0", np.zeros((*shape[:-1], shape[-1] // 32 * 34), np.uint8)


def test_every_gguf_type():
    # Each tensor is followed at once by the next, so a wrong block size would overlap.
    tensors, offset = [], 0
    for name, kind in GGUF_TYPE_IDS.items():
        tensors.append((name, (32, 256), kind, offset))
        offset += 32 * 256 // FORMATS[name].block * FORMATS[name].plane_bytes[0]
    for version in (2, 3):
        Path("types.gguf").write_bytes(raw_gguf(tensors, version=version) + bytes(offset))
        assert listing("types.gguf") == {name: (name, "32x256") for name in GGUF_TYPE_IDS}


def test_json_tells_where_the_bytes_are():
    stored = {}
    for expert in range(2):
        stored |= modelopt_layer(rng, f"experts.{expert}.up", (16, 64))[0]
    save_file(stored | {"conv.weight": np.ones((2, 2, 2, 2), np.float16)}, "stack.safetensors")
    manifest = json.loads(
        run("quant-import", "stack.safetensors", "--json", "--stack-experts").stdout
    )
    name = "experts.*.up.weight"
    assert list(manifest["layers"]) == [name] and list(manifest["skipped"]) == ["conv.weight"]
    layer = manifest["layers"][name]
    assert layer["type"] == "!bquant.tensor<2x16x64, nvfp4>" and not layer["scale_divides"]
    assert layer["planes"] == [["codes", name], ["scales", f"{name}_scale"]]
    assert manifest["companions"][layer["weight_scale"]] == name
    pieces = [piece for it in manifest["tensors"].values() for piece in it["pieces"]]
    found = {
        it["tensor"]: Path(it["file"]).read_bytes()[it["offset"] :][: it["bytes"]] for it in pieces
    }
    assert all(found[key] == tensor.tobytes() for key, tensor in stored.items())


def test_one_function_for_each_format_and_shape():
    tensors = {
        "blk.0.q.weight": q8_0(8, 64),
        "blk.1.q.weight": q8_0(8, 64),
        "blk.2.q.weight": q8_0(8, 64),
        "blk.2.q.scale": np.ones(1, np.float32),
        "blk.0.exps.weight": q8_0(3, 8, 64),
        "blk.0.norm.weight": np.ones(64, np.float32),
        "head.weight": np.ones((5, 7), np.float16),
        "conv.weight": np.ones((2, 2, 2, 2), np.float16),
        "ids": np.ones((2, 2), np.int32),
        "nothing": np.ones((0, 4), np.float32),
    }
    result = run("quant-import", write_gguf("model.gguf", tensors))
    assert served(result.stdout) == {
        "q8_0_8x64": ["blk.0.q.weight", "blk.1.q.weight"],
        "q8_0_8x64_2": ["blk.2.q.weight"],
        "q8_0_3x8x64": ["blk.0.exps.weight"],
        "f16_5x7": ["head.weight"],
    }
    assert result.stdout.count("bquant.quantize") == 3, "dense weights take x as it is"
    assert re.findall("skipped (.*)", result.stderr) == [
        "'conv.weight': it has rank 4, but matrices have 2 and stacks of experts 3",
        "'ids': it has the unsupported type i32",
    ]
    for name, reason in [
        ("blk.0.norm.weight", "is not a matrix"),
        ("nothing", "is empty"),
        ("blk.2.q.scale", "is a companion of 'blk.2.q.weight'"),
        ("absent", "there is no tensor 'absent'"),
    ]:
        expect_refusal("quant-import", "model.gguf", f"--tensor={name}", saying=reason)
    flags = ["--tensor=head.weight", "--quantize-activations=q8"]
    expect_refusal("quant-import", "model.gguf", *flags, saying="blocks of 32")


def test_unknown_types_and_metadata():
    strings = struct.pack("<IQ", 8, 2) + gguf_string("a") + gguf_string(b"\xff")
    metadata = [("nested", 9, struct.pack("<IQ", 9, 2) + strings * 2), ("flag", 7, b"\1")]
    tensors = [("new", (2, 32), 99, 0), ("row", (32,), 8, 64)]
    Path("future.gguf").write_bytes(raw_gguf(tensors, metadata) + bytes(98))
    assert listing("future.gguf") == {
        "new": ("ggml_type_99", "2x32", "skipped: has the unsupported type ggml_type_99"),
        "row": ("q8_0", "1x32"),
    }


def test_safetensors_schemes():
    def fp8(prefix, suffix, scales):
        return {f"{prefix}.weight": np.zeros((200, 256), E4M3), f"{prefix}.{suffix}": scales}

    def nvfp4(prefix):
        return modelopt_layer(rng, prefix, (4, 32))[0]

    one = np.ones(1, np.float32)
    tensors = {
        **nvfp4("plain"),
        "plain.k_scale": one,
        "plain.bias": np.ones(4, np.float32),
        "plain_child.weight": np.ones((2, 3), np.float32),
        **nvfp4("awq"),
        "awq.smooth_scale": np.ones(32, np.float32),
        **nvfp4("misfit"),
        "misfit.weight_scale": np.zeros((4, 3), E4M3),
        "lone.weight": np.zeros((4, 16), np.uint8),
        "mx.weight_packed": np.zeros((4, 16), np.uint8),
        "mx.weight_scale": np.zeros((4, 1), np.uint8),
        "int4.weight_packed": np.zeros((4, 16), np.int32),
        "mlp1_weight.blocks": np.zeros((2, 4, 3, 16), np.uint8),
        "mlp1_weight.scales": np.zeros((2, 4, 3), np.uint8),
        "smooth.weight": np.zeros((4, 16), ml_dtypes.bfloat16),
        "smooth.pre_quant_scale": np.ones(16, np.float32),
        **fp8("rows", "weight_scale", np.ones((200, 1), ml_dtypes.bfloat16)),
        **fp8("blocks", "weight_scale_inv", np.ones((2, 2), np.float32)),
        **fp8("micro", "weight_scale", np.ones((200, 8), E8M0)),
    }
    save_file(tensors, "schemes.safetensors")
    rows = listing("schemes.safetensors")
    assert {name: row for name, row in rows.items() if len(row) == 2} == {
        "plain.weight": ("nvfp4", "4x32"),
        "plain_child.weight": ("f32", "2x3"),
        "mx.weight_packed": ("mxfp4", "4x32"),
        "mlp1_weight.blocks": ("mxfp4", "2x4x96"),
        "smooth.weight": ("bf16", "4x16"),
        "rows.weight": ("fp8", "200x256"),
        "blocks.weight": ("fp8_block", "200x256"),
        "micro.weight": ("mxfp8", "200x256"),
    }
    result = run("quant-import", "schemes.safetensors")
    assert len(served(result.stdout)) == 8
    skipped = dict(re.findall("skipped '(.*?)': it (.*)", result.stderr))
    assert skipped.pop("misfit.weight").startswith("has companion 'misfit.weight_scale' of type")
    assert skipped == {
        "awq.weight": "has an unknown companion, 'awq.smooth_scale'",
        "lone.weight": "lacks its scale tensor 'lone.weight_scale'",
        "int4.weight_packed": "needs the key 'format' in its config, to be read as "
        "'compressed-tensors, packed'",
    }


def test_ways_to_name_a_model():
    folder = Path("modèle à moi")
    folder.mkdir()
    tensors, _ = modelopt_layer(rng, "l", (4, 32))
    save_file(tensors, "whole.safetensors")
    shards = {name: f"part {i}.safetensors" for i, name in enumerate(tensors)}
    for name, shard in shards.items():
        save_file({name: tensors[name]}, folder / shard)
    index = folder / "model.safetensors.index.json"
    text = json.dumps({"metadata": {"total_size": 1}, "weight_map": shards}, indent=2)
    index.write_text(text, encoding="utf-8-sig", newline="\r\n")
    expected = run("quant-import", "whole.safetensors").stdout
    assert run("quant-import", index).stdout == run("quant-import", folder).stdout == expected

    Path("split").mkdir()
    tensors = {name: q8_0(2, 32) for name in "abc"}
    write_gguf(Path("split/m.gguf"), tensors, split_max_tensors=1, small_first_shard=True)
    for path in ["split", "split/m-00001-of-00004.gguf", "split/m-00003-of-00004.gguf"]:
        assert served(run("quant-import", path).stdout) == {"q8_0_2x32": ["a", "b", "c"]}


def test_names_stay_text():
    name = b'a"]} {\n// \\ \x1b\xff'
    Path("names.gguf").write_bytes(raw_gguf([(name, (1, 8), 0, 0)]) + bytes(32))
    escaped = r"a\22]} {\0A// \\ \1B\FF"
    assert run("quant-import", "names.gguf").stdout.count(f'"{escaped}"') == 2
    assert list(listing("names.gguf")) == [r'a"]} {\0A// \ \1B\FF']


run_tests(globals())
