"""The official shapes of GPU MODE's nvfp4_gemv and nvfp4_gemm."""

from typing import NamedTuple


class Shape(NamedTuple):
    """A is [L, M, K], B is [L, N, K] and C is [L, M, N]. A GEMV has N = 1."""

    m: int
    n: int
    k: int
    batches: int = 1


class Problem(NamedTuple):
    #: The sizes that the example's function names.
    size_names: str
    tests: list[Shape]
    benchmarks: list[Shape]


def _gemv(*shapes: tuple[int, int, int]) -> list[Shape]:
    return [Shape(m, 1, k, batches) for m, k, batches in shapes]


def _gemm(*shapes: tuple[int, int, int]) -> list[Shape]:
    return [Shape(*shape) for shape in shapes]


# fmt: off
PROBLEMS = {
    "gemv": Problem(
        "MKL",
        _gemv((128, 256, 1), (128, 1536, 1), (128, 3072, 1), (256, 7168, 1), (2432, 4608, 2),
              (384, 7168, 2), (512, 512, 2), (512, 4096, 2), (512, 1536, 2)),
        _gemv((7168, 16384, 1), (4096, 7168, 8), (7168, 2048, 4)),
    ),
    "gemm": Problem(
        "MNKL",
        _gemm((128, 256, 256), (128, 1536, 7168), (128, 3072, 1536), (256, 7168, 256),
              (256, 7168, 2048), (2304, 4608, 7168), (384, 7168, 2304), (512, 512, 7168),
              (512, 4096, 512), (512, 1536, 7168)),
        _gemm((128, 7168, 16384), (128, 4096, 7168), (128, 7168, 2048)),
    ),
}
# fmt: on
