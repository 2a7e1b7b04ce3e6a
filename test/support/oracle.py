"""What the bytes of each built-in format mean, according to gguf, ml_dtypes and NumPy.

A plane is a uint8 array whose last dimension is the bytes of a row, in row-major layout.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import gguf
import ml_dtypes
import numpy as np

FLOAT_TYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
E2M1, E4M3, E8M0 = ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e8m0fnu
E2M3, E3M2, E5M2 = ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn, ml_dtypes.float8_e5m2


@dataclass(frozen=True)
class Format:
    block: int
    # Bytes per block, for each plane in order.
    plane_bytes: tuple[int, ...]
    # Takes one [blocks, bytes] array for each plane, and gives [blocks, block] values.
    decode_blocks: Callable[..., np.ndarray]


def _read(data, dtype):
    return np.ascontiguousarray(data).view(dtype).astype(np.float32)


def _unpack(data, width):
    """Fields of `width` bits, from the low end of each byte."""
    shifts = np.arange(0, 8, width, dtype=np.uint8)
    return (data[:, :, None] >> shifts & (1 << width) - 1).reshape(len(data), -1)


def _planar(block, code_type, scale_type):
    def decode_blocks(codes, scales):
        codes = _unpack(codes, 4) if code_type is E2M1 else codes
        return _read(codes, code_type) * _read(scales, scale_type)

    code_bytes = block // 2 if code_type is E2M1 else block
    return Format(block, (code_bytes, np.dtype(scale_type).itemsize), decode_blocks)


def _decode_mxfp6(codes, scales, dtype):
    bits = np.unpackbits(codes, axis=1, bitorder="little").reshape(len(codes), -1, 6)
    return _read(np.packbits(bits, axis=2, bitorder="little")[..., 0], dtype) * _read(scales, E8M0)


def _dense(dtype):
    return Format(1, (np.dtype(dtype).itemsize,), partial(_read, dtype=dtype))


def _from_gguf(kind):
    block, size = gguf.GGML_QUANT_SIZES[kind]
    return Format(block, (size,), partial(gguf.quants.dequantize, qtype=kind))


def _decode_q1_0(data):
    return _read(data[:, :2], np.float16) * np.where(_unpack(data[:, 2:], 1), 1, -1)


def _decode_q2_0(data):
    return _read(data[:, :2], np.float16) * (_unpack(data[:, 2:], 2).astype(np.int8) - 1)


def _decode_q8_1(data, blocks):
    """`blocks` pairs of an f16 scale and an f16 sum, then their codes."""
    scales = _read(data[:, : 4 * blocks], np.float16)[:, ::2]
    return scales.repeat(32, axis=1) * _read(data[:, 4 * blocks :], np.int8)


_KNOWN_TO_GGUF = """q4_0 q4_1 q5_0 q5_1 q8_0 q2_K q3_K q4_K q5_K q6_K iq1_s iq1_m iq2_xxs iq2_xs
iq2_s iq3_xxs iq3_s iq4_nl iq4_xs tq1_0 tq2_0 gguf_mxfp4 gguf_nvfp4"""
_GGUF_KINDS = {
    name: gguf.GGMLQuantizationType[name.removeprefix("gguf_").upper()]
    for name in _KNOWN_TO_GGUF.split()
}

# The type id of each block format in a GGUF file.
GGUF_TYPE_IDS = {name: int(kind) for name, kind in _GGUF_KINDS.items()} | {"q1_0": 41, "q2_0": 42}

FORMATS = {
    **{name: _from_gguf(kind) for name, kind in _GGUF_KINDS.items()},
    "q1_0": Format(128, (18,), _decode_q1_0),
    "q2_0": Format(64, (18,), _decode_q2_0),
    "q8_1": Format(32, (36,), partial(_decode_q8_1, blocks=1)),
    "q8_1_x4": Format(128, (144,), partial(_decode_q8_1, blocks=4)),
    **{name: _dense(dtype) for name, dtype in FLOAT_TYPES.items()},
    "fp8": _dense(E4M3),
    "fp8_e5m2": _dense(E5M2),
    "mxfp6_e2m3": Format(32, (24, 1), partial(_decode_mxfp6, dtype=E2M3)),
    "mxfp6_e3m2": Format(32, (24, 1), partial(_decode_mxfp6, dtype=E3M2)),
    "nvfp4": _planar(16, E2M1, E4M3),
    "mxfp4": _planar(32, E2M1, E8M0),
    "mxfp8": _planar(32, E4M3, E8M0),
    "fp8_block": _planar(128, E4M3, np.float32),
    "q8": _planar(32, np.int8, np.float32),
}


def decode(name, *planes):
    """The f32 values of a tensor in format `name`."""
    spec = FORMATS[name]
    blocks = [p.reshape(-1, size) for p, size in zip(planes, spec.plane_bytes, strict=True)]
    with np.errstate(all="ignore"):
        return spec.decode_blocks(*blocks).astype(np.float32).reshape(*planes[0].shape[:-1], -1)


def random_tensor(rng, name, shape, peak=(1 / 16, 4), signed=True):
    """Random bytes in format `name`: returns the list of planes, and their f32 values.

    A block is drawn again until its largest magnitude lies within `peak`. The default keeps every
    block significant in a sum; (0, np.inf) allows all blocks that are finite. Unless `signed`,
    the scales of nvfp4 are positive.
    """
    spec = FORMATS[name]
    pending = np.arange(np.prod(shape) // spec.block)
    planes = [np.empty((len(pending), size), np.uint8) for size in spec.plane_bytes]
    while len(pending):
        for plane in planes:
            plane[pending] = rng.integers(0, 256, (len(pending), plane.shape[1]), np.uint8)
        largest = np.abs(decode(name, *(plane[pending] for plane in planes))).max(axis=1)
        pending = pending[~(np.isfinite(largest) & (peak[0] <= largest) & (largest <= peak[1]))]
    if name == "nvfp4" and not signed:
        planes[1] &= 0x7F
    planes = [plane.reshape(*shape[:-1], -1) for plane in planes]
    return planes, decode(name, *planes)


def random_floats(rng, shape, precision="f32"):
    """Normally distributed f32 values that are exact in `precision`."""
    return rng.standard_normal(shape).astype(FLOAT_TYPES[precision]).astype(np.float32)


def swizzle_128x4(scales, padding=0xFF):
    """Lays out [..., rows, columns] one-byte scales as [..., rows of tiles, bytes]."""
    *batch, rows, columns = scales.shape
    widths = [(0, 0)] * len(batch) + [(0, -rows % 128), (0, -columns % 4)]
    padded = np.pad(scales, widths, constant_values=padding)
    down, across = padded.shape[-2] // 128, padded.shape[-1] // 4
    tiles = padded.reshape(-1, down, 4, 32, across, 4).transpose(0, 1, 4, 3, 2, 5)
    return tiles.reshape(*batch, down, across * 512)


def quantize(name, x, tensor_scale=1.0):
    """The codes and the scales of `bquant.quantize` in q8, nvfp4 or mxfp4, as planes."""
    groups = np.asarray(x, np.float32).reshape(*x.shape[:-1], -1, FORMATS[name].block)
    largest, t = np.abs(groups).max(axis=-1, keepdims=True), np.float32(tensor_scale)
    with np.errstate(all="ignore"):
        if name == "q8":
            scales = largest / (np.float32(127) * t)
        elif name == "nvfp4":
            scales = np.minimum(largest / (np.float32(6) * t), 448).astype(E4M3)
        else:
            exponent = np.floor(np.log2((largest / t).astype(np.float64))) - 2
            scales = (np.clip(exponent, -127, 127) + 127).astype(np.uint8).view(E8M0)
        divisor = scales.astype(np.float32) * t
        ratios = np.where(divisor == 0, 0, groups / divisor).reshape(x.shape)
    if name == "q8":
        codes = np.rint(ratios.clip(-127, 127)).astype(np.int8).view(np.uint8)
    else:
        nibbles = ratios.clip(-6, 6).astype(E2M1).view(np.uint8)
        codes = nibbles[..., ::2] | nibbles[..., 1::2] << 4
    return [codes, np.ascontiguousarray(scales[..., 0]).view(np.uint8)]
