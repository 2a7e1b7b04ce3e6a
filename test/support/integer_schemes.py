"""Writes layers as GPTQ, AWQ, compressed-tensors, bitsandbytes and MLX store them, in NumPy."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file


@dataclass
class Layer:
    """The first of `tensors` holds the codes. `settings` is the `quantization_config`."""

    tensors: dict
    settings: dict
    weights: np.ndarray

    def named(self, prefix):
        return {f"{prefix}.{name}": np.ascontiguousarray(t) for name, t in self.tensors.items()}

    @property
    def codes(self):
        return f"l.{next(iter(self.tensors))}"

    def save(self, **changes):
        return save_model(self.named("l"), {"quantization_config": self.settings | changes})


def save_model(tensors, config):
    folder = Path(tempfile.mkdtemp(dir="."))
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def pack(fields, bits, axis, dtype=np.int32):
    """The fields along `axis` as one little-endian stream of bits, padded to whole words."""
    fields = np.moveaxis(fields, axis, -1)
    stream = (fields[..., None] >> np.arange(bits) & 1).reshape(*fields.shape[:-1], -1)
    stream = np.pad(stream, [(0, 0)] * (stream.ndim - 1) + [(0, -stream.shape[-1] % 32)])
    words = np.packbits(stream.astype(np.uint8), axis=-1, bitorder="little")
    return np.moveaxis(np.ascontiguousarray(words).view(dtype), -1, axis)


def draw(rng, shape, bits, group, shuffles=False, dtype=np.float16):
    """Codes [M, K], zeros and scales [M, G], the group of each k, and the weights."""
    rows, depth = shape
    groups = np.arange(depth) // (depth if group == -1 else group)
    groups = rng.permutation(groups) if shuffles else groups
    codes = rng.integers(0, 1 << bits, shape)
    zeros = rng.integers(1, 1 << bits, (rows, groups.max() + 1))
    scales = rng.uniform(0.01, 1, zeros.shape).astype(dtype)
    weights = scales.astype(np.float64)[:, groups] * (codes - zeros[:, groups])
    return codes, zeros, scales, groups.astype(np.int32), weights


def gptq(rng, shape, bits=4, group=32, version=1, act_order=False):
    codes, zeros, scales, groups, weights = draw(rng, shape, bits, group, act_order)
    tensors = {
        "qweight": pack(codes.T, bits, 0),
        "qzeros": pack(zeros.T - (version == 1), bits, 1),
        "scales": scales.T,
        "g_idx": groups,
    }
    settings = {"quant_method": "gptq", "bits": bits, "group_size": group, "desc_act": act_order}
    return Layer(tensors, settings | {"checkpoint_format": [None, "gptq_v2"][version - 1]}, weights)


def awq(rng, shape, group=32):
    codes, zeros, scales, _, weights = draw(rng, shape, 4, group)
    rows = np.arange(shape[0]).reshape(-1, 8)[:, [0, 2, 4, 6, 1, 3, 5, 7]].ravel()
    tensors = {"qweight": pack(codes[rows].T, 4, 1), "qzeros": pack(zeros[rows].T, 4, 1)}
    settings = {"quant_method": "awq", "version": "GEMM", "bits": 4, "zero_point": True}
    return Layer(tensors | {"scales": scales.T}, settings | {"group_size": group}, weights)


def compressed_settings(kind, targets=("Linear",), **weights):
    group = {"targets": targets, "weights": {"type": "int", **weights}}
    return {"quant_method": "compressed-tensors", "format": kind, "config_groups": {"0": group}}


def packed(rng, shape, bits=4, group=32, symmetric=False, act_order=False, dtype=np.float16):
    codes, zeros, scales, groups, weights = draw(rng, shape, bits, group, act_order, dtype)
    tensors = {"weight_packed": pack(codes, bits, 1), "weight_scale": scales}
    tensors["weight_shape"] = np.int64(shape)
    if symmetric:
        weights = scales.astype(np.float64)[:, groups] * (codes - (1 << bits - 1))
    else:
        tensors["weight_zero_point"] = pack(zeros, bits, 0)
    if act_order:
        tensors["weight_g_idx"] = groups
    settings = compressed_settings(
        "pack-quantized",
        num_bits=bits,
        symmetric=symmetric,
        strategy="channel" if group == -1 else "group",
        group_size=None if group == -1 else group,
        actorder="group" if act_order else None,
    )
    return Layer(tensors, settings, weights)


def int8(rng, shape, strategy="channel"):
    codes = rng.integers(-128, 128, shape, np.int8)
    scales = rng.uniform(0.01, 1, (shape[0], 1) if strategy == "channel" else 1).astype(np.float32)
    settings = compressed_settings("int-quantized", num_bits=8, symmetric=True, strategy=strategy)
    return Layer({"weight": codes, "weight_scale": scales}, settings, codes * np.float64(scales))


def bitsandbytes(rng, shape, kind="nf4", block=64, nested=0, storage=np.uint8, changes=()):
    levels = np.sin(np.arange(16, dtype=np.float32) + (kind == "fp4"))
    codes = rng.integers(0, 16, np.prod(shape), np.uint8)
    blocks = np.arange(codes.size) // block
    absmax = rng.uniform(0.1, 2, blocks[-1] + 1).astype(np.float32)
    tensors = {"weight": (codes[::2] << 4 | codes[1::2]).view(storage)[:, None]}
    tensors |= {"weight.absmax": absmax, "weight.quant_map": levels}
    state = {"quant_type": kind, "blocksize": block, "dtype": "float16", "shape": shape}
    if nested:
        steps = rng.uniform(-1, 1, 256).astype(np.float32)
        picks = rng.integers(0, 256, absmax.size, np.uint8)
        runs = np.arange(absmax.size) // nested
        factors = absmax[: runs[-1] + 1]
        tensors |= {"weight.absmax": picks, "weight.nested_quant_map": steps}
        tensors["weight.nested_absmax"] = factors
        state |= {"nested_blocksize": nested, "nested_offset": 0.7}
        absmax = steps[picks] * factors[runs] + np.float32(0.7)
    text = json.dumps(state | dict(changes)).encode()
    tensors[f"weight.quant_state.bitsandbytes__{kind}"] = np.frombuffer(text, np.uint8)
    weights = (levels[codes] * np.float64(absmax[blocks])).reshape(shape)
    return Layer(tensors, {"quant_method": "bitsandbytes"}, weights)


def mlx(rng, shape, bits=4, group=32):
    codes = rng.integers(0, 1 << bits, shape)
    scales, biases = rng.uniform(-1, 1, (2, *shape[:-1], shape[-1] // group)).astype(np.float16)
    weights = codes * np.float64(scales).repeat(group, -1) + biases.repeat(group, -1)
    tensors = {"weight": pack(codes, bits, -1, np.uint32), "scales": scales, "biases": biases}
    return Layer(tensors, {"bits": bits, "group_size": group, "mode": "affine"}, weights)
