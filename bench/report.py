"""Sums up a run: geometric means, and the weakest cells."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import geometric_mean

from cases import Case, get_ggml_format, get_humming_format
from results import Result, Results

WEAKEST = 3


def find_peers(results: Results, case: Case) -> dict[str, Result | None]:
    sizes = case.m, case.k, case.n
    return {
        "ggml": results.find("ggml", get_ggml_format(case), *sizes),
        "Humming": results.find("humming", get_humming_format(case), *sizes),
        "cuBLAS bf16": results.find("torch", "cublas_bf16", *sizes),
        "PyTorch int4": results.find("torch", "torch_int4", *sizes),
        "copying": results.find("copy", case.format, *sizes),
    }


def describe_spread(values: dict[Case, float], form: str) -> str:
    weakest = sorted(values, key=values.__getitem__)[:WEAKEST]
    cells = ", ".join(f"{it.format} {it.m}x{it.k} {form.format(values[it])}" for it in weakest)
    return f"{form.format(geometric_mean(values.values())):>7}   weakest: {cells}"


def summarize(results: Results, suites: dict[str, list[Case]], ceiling: float) -> Iterator[str]:
    """A paragraph for each suite and column count; `ceiling` is in GB/s."""
    for suite, cases in suites.items():
        for n in sorted({case.n for case in cases}):
            wanted = [case for case in cases if case.n == n]
            found = {it: results.find("bquant", it.format, it.m, it.k, n) for it in wanted}
            ours = {case: result for case, result in found.items() if result}
            if not ours:
                continue
            time = geometric_mean(result.us for result in ours.values())
            yield f"{suite}, n = {n}: {len(ours)} of {len(wanted)} cases, geomean {time:.2f} us"
            shares = {case: result.rate / ceiling for case, result in ours.items()}
            yield f"  {'of the ceiling':<32}{describe_spread(shares, '{:.1%}')}"
            speedups: dict[str, dict[Case, float]] = defaultdict(dict)
            for case, result in ours.items():
                for peer, theirs in find_peers(results, case).items():
                    if theirs:
                        speedups[peer][case] = theirs.us / result.us
            for peer, values in speedups.items():
                label = f"against {peer} ({len(values)} cases)"
                yield f"  {label:<32}{describe_spread(values, '{:.2f}x')}"
