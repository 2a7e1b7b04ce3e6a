"""Times cuBLAS on bf16, and PyTorch's int4 kernel with groups of 32."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import torch
from cases import Case, count_copies
from results import Result

GROUP = 32
# Beyond this the int4 kernel is not meant to be used.
MOST_INT4_COLUMNS = 16
TRIALS, REPLAYS = 7, 8


def time_graph(calls: list[Callable[[], object]]) -> float:
    """Microseconds for one call, in a graph of all."""
    calls[0]()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for call in calls:
            call()
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    times = []
    for _ in range(TRIALS):
        graph.replay()
        start.record()
        for _ in range(REPLAYS):
            graph.replay()
        end.record()
        end.synchronize()
        times.append(1e3 * start.elapsed_time(end) / REPLAYS / len(calls))
    return statistics.median(times)


def draw(*shape: int) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def time_cublas(m: int, k: int, columns: list[int]) -> Iterator[Result]:
    size = 2 * m * k
    weights = [draw(m, k) for _ in range(count_copies(size))]
    for n in columns:
        x = draw(n, k)
        us = time_graph([partial(torch.matmul, x, w.T) for w in weights])
        yield Result("cublas_bf16", m, k, n, size, us)


def time_int4(m: int, k: int, columns: list[int]) -> Iterator[Result]:
    codes = torch.randint(256, (m, k // 2), device="cuda", dtype=torch.uint8)
    packed, scales = torch._convert_weight_to_int4pack(codes, 8), draw(k // GROUP, m, 2)
    size = packed.nbytes + scales.nbytes
    weights = [(packed.clone(), scales.clone()) for _ in range(count_copies(size))]
    for n in columns:
        x = draw(n, k)
        us = time_graph([partial(torch._weight_int4pack_mm, x, w, GROUP, s) for w, s in weights])
        yield Result("torch_int4", m, k, n, size, us)


def time_torch(cases: list[Case]) -> Iterator[Result]:
    shapes = defaultdict(set)
    for case in cases:
        shapes[case.m, case.k].add(case.n)
    for (m, k), columns in shapes.items():
        yield from time_cublas(m, k, sorted(columns))
        few = sorted(n for n in columns if n <= MOST_INT4_COLUMNS)
        if few and k % 128 == 0:
            yield from time_int4(m, k, few)
