#!/usr/bin/env python3
"""Checks a submission on the contest's shapes, and times it as the contest does: one Python call
between two events, after flushing L2.
"""

import argparse
import runpy
import statistics
import sys
from collections.abc import Callable
from typing import TypeAlias

import torch
from problems import PROBLEMS, Shape

Data: TypeAlias = tuple[torch.Tensor, ...]
Kernel: TypeAlias = Callable[[Data], torch.Tensor]


def draw_operand(batches: int, rows: int, k: int) -> Data:
    """Codes, scales and permuted scales, with L last and slowest.

    All codes occur. The scales are small integers, so that sums are exact in f32.
    """
    codes = torch.randint(256, (batches, rows, k // 2), dtype=torch.uint8)
    scales = torch.randint(3, (batches, rows, k // 16)).to(torch.float8_e4m3fn)
    tiles = scales.view(torch.uint8).view(batches, rows // 128, 4, 32, k // 64, 4)
    swizzled = tiles.permute(0, 1, 4, 3, 2, 5).contiguous().view(torch.float8_e4m3fn)
    return (
        codes.view(torch.float4_e2m1fn_x2).permute(1, 2, 0),
        scales.permute(1, 2, 0),
        swizzled.permute(3, 4, 1, 5, 2, 0),
    )


def draw_data(shape: Shape) -> Data:
    a, sfa, sfa_permuted = draw_operand(shape.batches, shape.m, shape.k)
    b, sfb, sfb_permuted = draw_operand(shape.batches, max(shape.n, 128), shape.k)
    c = torch.full((shape.batches, shape.m, shape.n), torch.nan, dtype=torch.float16)
    return a, b, sfa, sfb, sfa_permuted, sfb_permuted, c.permute(1, 2, 0)


def dequantize(codes: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    magnitudes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], dtype=torch.float64)
    pairs = codes.view(torch.uint8).permute(2, 0, 1).int()
    values = torch.cat([magnitudes, -magnitudes])[torch.stack([pairs & 15, pairs >> 4], 3)]
    return values.flatten(2) * scales.permute(2, 0, 1).double().repeat_interleave(16, 2)


def is_correct(kernel: Kernel, data: Data) -> bool:
    a, b, sfa, sfb, _, _, c = data
    expected = dequantize(a, sfa) @ dequantize(b, sfb)[:, : c.shape[1]].mT
    return torch.allclose(kernel(data).permute(2, 0, 1), expected.half(), rtol=1e-3, atol=1e-3)


def time_call(kernel: Kernel, data: Data, repeats: int = 100) -> float:
    """The mean, in microseconds."""
    flush = torch.empty(256 << 20, dtype=torch.uint8, device="cuda")
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times = []
    for _ in range(repeats):
        flush.fill_(42)
        start.record()
        kernel(data)
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e3)
    return statistics.fmean(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", choices=PROBLEMS)
    parser.add_argument("submission")
    args = parser.parse_args()
    problem = PROBLEMS[args.problem]
    kernel = runpy.run_path(args.submission)["custom_kernel"]

    torch.manual_seed(0)
    failures, times = 0, []
    for shape in problem.tests + problem.benchmarks:
        with torch.device("cuda"):
            data = draw_data(shape)
            passed = is_correct(kernel, data)
        failures += not passed
        line = f"{'PASS' if passed else 'FAIL'} (M, N, K, L) = {tuple(shape)}"
        if shape in problem.benchmarks:
            times.append(time_call(kernel, data))
            line += f": {times[-1]:.1f} us"
        print(line)
    print(f"geometric mean: {statistics.geometric_mean(times):.1f} us")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
