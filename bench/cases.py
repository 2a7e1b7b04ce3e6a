"""What the benchmarks multiply."""

from dataclasses import dataclass
from itertools import product

# The quantized GGUF formats that ggml runs on CUDA, with their type numbers.
FORMATS = {
    "q1_0": 41,
    "iq1_s": 19,
    "iq1_m": 29,
    "iq2_xxs": 16,
    "q2_0": 42,
    "iq2_xs": 17,
    "iq2_s": 22,
    "q2_K": 10,
    "iq3_xxs": 18,
    "iq3_s": 21,
    "q3_K": 11,
    "iq4_xs": 23,
    "gguf_mxfp4": 39,
    "gguf_nvfp4": 40,
    "iq4_nl": 20,
    "q4_0": 2,
    "q4_K": 12,
    "q4_1": 3,
    "q5_0": 6,
    "q5_K": 13,
    "q5_1": 7,
    "q6_K": 14,
    "q8_0": 8,
}
# Those that it runs on Vulkan, too.
VULKAN_FORMATS = FORMATS | {"tq1_0": 34, "tq2_0": 35}
DENSE_FORMATS = {"f16": 1, "bf16": 30}

_ZERO_POINTS = """plane scales = 2 bytes, plane zeros = 4 bits, scale(g) = f16(scales, byte 0),
  code(i) = u4(codes, bit 4 * i) - u4(zeros, bit 0)"""
_AWQ_ROWS = """#bquant.layout<tile = 8 x 1, k_major,
  order(row, col) = row floordiv 2 + 4 * (row mod 2)>"""
_LEVELS = [round(step / 7.5 - 1, 4) for step in range(16)]
# What follows the shape in the types that quant-import gives for 4 bits in groups of 128, and for
# NF4 with nested scales. A table's values do not bear on the time.
STORED_TYPES = {
    "gptq": f"""#bquant.format<block = 128, plane codes = 4 bytes per 8 elements,
  {_ZERO_POINTS} - 1>,
  codes = k_major, scales = k_major, zeros = #bquant.layout<tile = 8 x 1, k_major>""",
    "awq": f"""#bquant.format<block = 128, plane codes = 4 bits per element, {_ZERO_POINTS}>,
  codes = {_AWQ_ROWS}, scales = k_major, zeros = {_AWQ_ROWS}""",
    "packed": """#bquant.format<block = 128, plane codes = 4 bytes per 8 elements,
  plane scales = 2 bytes, scale(g) = bf16(scales, byte 0), code(i) = u4(codes, bit 4 * i) - 8>""",
    "packed_asym": f"""#bquant.format<block = 128, plane codes = 4 bytes per 8 elements,
  {_ZERO_POINTS}>, zeros = #bquant.layout<tile = 8 x 1>""",
    "nf4": f"""#bquant.format<block = 64, plane codes = 32 bytes, plane absmax = 1 byte,
  plane nested = 4 bytes per 16384 elements,
  table steps = dense<{[round(step / 127.5 - 1, 4) for step in range(256)]}> : tensor<256xf32>,
  table levels = dense<{_LEVELS}> : tensor<16xf32>,
  scale(g) = steps[u8(absmax, byte 0)] * f32(nested, byte 0) + 0.06,
  code(i) = levels[u4(codes, byte i floordiv 2, bit 4 - 4 * (i mod 2))]>""",
}

SHAPES = [(4096, 4096), (14336, 4096), (4096, 14336), (28672, 8192)]
SWEPT_SHAPE, LARGEST_SHAPE = SHAPES[1], SHAPES[3]

# Layers of public models, each in a format whose block divides its K.
MODEL_LAYERS = [
    ("gguf_mxfp4", 2880, 2880),
    ("q4_K", 3584, 18944),
    ("q4_K", 18944, 3584),
    ("q6_K", 1024, 4096),
    ("q8_0", 151936, 896),
    ("q5_0", 4864, 896),
    ("q4_0", 11008, 4096),
    ("iq4_xs", 5120, 13824),
    ("q5_K", 9216, 2304),
    ("q4_K", 2048, 8192),
]


@dataclass(frozen=True)
class Case:
    """A product of `m` rows of `k` weights with `n` columns.

    A plain `format` multiplies as ggml does: f32 activations, quantized to q8 unless the weights
    are dense. After a colon comes the type of activations that stay as they are, "rounded" for f32
    that is rounded to bf16, or "experts" for four of 32 experts by bf16. "contest" and
    "contest_gemm" are the NVFP4 examples. "int4" has a bf16 scale for every 128 weights; the names
    of `STORED_TYPES` are those schemes' layouts.
    """

    format: str
    m: int
    k: int
    n: int
    # The matrices that the rows are divided among.
    batches: int = 1


def _grid(formats: list[str], shapes: list[tuple[int, int]], columns: list[int]) -> list[Case]:
    return [Case(name, m, k, n) for name, (m, k), n in product(formats, shapes, columns)]


SUITES = {
    "formats": _grid([*FORMATS], SHAPES, [1, 8]),
    "columns": _grid([*FORMATS], [SWEPT_SHAPE], [1, 2, 4, 8, 16, 64, 512]),
    "dense": _grid([*DENSE_FORMATS], SHAPES, [1]),
    "models": [Case(name, m, k, 1) for name, m, k in MODEL_LAYERS],
    "contest": [
        Case("contest", m * batches, k, 1, batches)
        for m, k, batches in [(7168, 16384, 1), (4096, 7168, 8), (7168, 2048, 4)]
    ],
    "gemm": _grid(["contest_gemm"], [(7168, 16384), (4096, 7168), (7168, 2048)], [128]),
    "floats": [
        *_grid(["nvfp4:bf16"], [LARGEST_SHAPE], [1, 8]),
        *_grid(["q4_K:f32"], [LARGEST_SHAPE], [1, 4]),
        Case("mxfp4:experts", 4 * 5760, 2880, 1, 4),
    ],
    "batches": _grid(["int4:bf16", "nvfp4:bf16"], SHAPES, [1, 8, 16, 32, 64, 128, 512, 2048]),
    "checkpoints": _grid([f"{name}:bf16" for name in STORED_TYPES], SHAPES, [1, 8, 64, 512]),
    "prefill": _grid([f"{name}:bf16" for name in FORMATS], [SWEPT_SHAPE], [512]),
    "vulkan": _grid([*VULKAN_FORMATS], SHAPES, [1, 8, 512]),
    "vulkan_prefill": _grid([f"{name}:rounded" for name in VULKAN_FORMATS], SHAPES, [512]),
}


def get_ggml_format(case: Case) -> str:
    """ggml takes f32, and chooses by itself what to round it to."""
    return case.format.removesuffix(":rounded")


def get_humming_format(case: Case) -> str:
    """Humming repacks every integer scheme into the same layout."""
    is_integer = case.format.partition(":")[0] in STORED_TYPES.keys() - {"nf4"}
    return "int4:bf16" if is_integer else case.format


def count_copies(weight_bytes: int) -> int:
    """The copies of the weights in one graph: 512 MiB where that allows, so L2 never helps."""
    return max(8, min(128, (512 << 20) // weight_bytes))
