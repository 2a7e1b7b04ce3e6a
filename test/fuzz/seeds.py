"""Writes sound files for a fuzzer to start from: seeds.py gguf|safetensors|npy|dialect FOLDER."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save, save_file

import integer_schemes as schemes
from checkpoints import modelopt_layer, write_gguf
from oracle import E4M3, random_tensor

rng = np.random.default_rng(0)
ONE = np.ones(1, np.float32)


def write_gguf_seeds(folder):
    def configure(writer):
        writer.add_custom_alignment(8)
        writer.add_array("words", [["a", "b"], ["c"]])
        writer.add_array("numbers", [1, 2])
        writer.add_uint16("split.count", 1)

    for name, shape in [("q4_0", (2, 32)), ("gguf_nvfp4", (2, 1, 64))]:
        (plane,), _ = random_tensor(rng, name, shape)
        tensors = {"l.weight": (name, plane), "l.scale": ONE, "l.bias": ONE.repeat(2)}
        write_gguf(folder / name, tensors, configure)


def write_safetensors_seeds(folder):
    codes, scales = np.zeros((1, 16), np.uint8), np.zeros((1, 2), E4M3)
    layers = [
        modelopt_layer(rng, "l", (1, 32))[0] | {"l.input_scale": ONE, "l.bias": ONE},
        {"l.weight_packed": codes, "l.weight_scale": scales, "l.weight_global_scale": ONE},
        {"e_blocks": codes[None, None], "e_scales": codes[None, :, :1], "e_bias": ONE},
        {"l.weight": np.zeros((1, 256), E4M3), "l.weight_scale_inv": np.ones((1, 2), np.float16)},
    ]
    for number, tensors in enumerate(layers):
        save_file(tensors, folder / f"layer{number}", metadata={"format": "pt"})

    shape = (8, 64)
    integers = [
        schemes.gptq(rng, shape, act_order=True),
        schemes.awq(rng, shape),
        schemes.packed(rng, shape, act_order=True),
        schemes.int8(rng, shape),
        schemes.bitsandbytes(rng, shape, nested=2),
        schemes.mlx(rng, shape),
    ]
    rotation = {"config_groups": {"R": {"apply": [{"targets": ["re:.*up"], "location": "input"}]}}}
    for number, layer in enumerate(integers):
        own = {"dynamic": {r"+:l\d*": {"bits": 4}}, "l": {"bits": 4}, "transform_config": rotation}
        config = {"model_type": "gpt2", "quantization_config": layer.settings | own}
        texts = [json.dumps(it).encode() for it in (config, layer.settings)]
        for name in ("l", "experts.0.l"):
            files = [save(layer.named(name)), *texts]
            (folder / f"{name}{number}").write_bytes(b"\n----\n".join(files))
    (folder / "index").write_text(json.dumps({"weight_map": {"w": "a.safetensors"}}))


def write_npy_seeds(folder):
    for number, dtype in enumerate(["<f2", ">f4", "<f8", "u1", ">i4", "<i8"]):
        array = np.ones((2, 3, 2)[: number % 4], dtype, order="CF"[number % 2])
        with (folder / f"array{number}").open("wb") as file:
            np.lib.format.write_array(file, array, version=(1 + number % 3, 0))


def write_dialect_seeds(folder):
    root = Path(__file__).parents[2]
    for path in [*root.glob("dialects/formats/*.mlir"), *root.glob("examples/*.mlir")]:
        shutil.copy(path, folder)
    for path in [*root.glob("test/IR/*.mlir"), *root.glob("test/Passes/*.mlir")]:
        for number, case in enumerate(path.read_text().split("// -----")):
            (folder / f"{path.stem}{number}").write_text(case)


globals()[f"write_{sys.argv[1]}_seeds"](Path(sys.argv[2]))
