#!/usr/bin/env python3
"""Times bquant beside its peers on this machine's GPU, then sums up and draws the results."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from cases import SUITES, Case
from chart import draw_chart
from report import summarize
from results import Result, Results, write_results
from time_bquant import time_bquant, tune_bquant
from time_copy import time_copy
from time_ggml import find_library, time_ggml

CONTENDERS = ["bquant", "ggml", "torch", "humming", "copy"]
GGML_DEVICES = {"cuda": "CUDA0", "vulkan": "Vulkan0"}
TOOLS = Path(__file__).resolve().parent.parent / "build" / "bin"
ALL_CASES = [case for cases in SUITES.values() for case in cases]


def list_of(choices: Iterable[str]) -> Callable[[str], list[str]]:
    known = list(dict.fromkeys(choices))

    def parse(text: str) -> list[str]:
        words = [word for word in text.split(",") if word]
        for word in words:
            if word not in known:
                raise argparse.ArgumentTypeError(f"'{word}' is none of {', '.join(known)}")
        return words

    return parse


def describe(case: Case) -> dict[str, str]:
    """What the flags of the same names select by."""
    return {"formats": case.format, "shapes": f"{case.m}x{case.k}", "columns": str(case.n)}


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-o", dest="folder", type=Path, required=True, help="the folder for the results")
    add("--ggml", type=Path, metavar="PREFIX", help="a shared build of ggml or llama.cpp")
    add("--device", choices=["cuda", "vulkan"], default="cuda", help="for bquant and for ggml")
    add(
        "--contenders",
        type=list_of(CONTENDERS),
        help=f"some of {','.join(CONTENDERS)}; with none, the folder's results are summed up again",
    )
    add("--suites", type=list_of(SUITES), help=f"some of {','.join(SUITES)}")
    for name, example in describe(ALL_CASES[0]).items():
        choices = list_of(describe(case)[name] for case in ALL_CASES)
        add(f"--{name}", type=choices, help=f"only these, such as {example}")
    add("--tuning", type=Path, metavar="FILE", help="schedules that quant-tune found")
    add("--tune", type=float, metavar="SECONDS", help="first search that long, into --tuning")
    add("--no-dependent-launch", action="store_true", help="let none of our kernels overlap")
    add("--ceiling", type=float, default=3170, help="the card's GB/s (default: an H100's 3170)")
    flags = parser.parse_args()
    is_vulkan = flags.device == "vulkan"
    if flags.suites is None:
        flags.suites = [suite for suite in SUITES if suite.startswith("vulkan") == is_vulkan]
    if flags.contenders is None:
        flags.contenders = ["bquant", "ggml"] + ([] if is_vulkan else ["torch", "copy"])
    if "ggml" in flags.contenders and not flags.ggml:
        parser.error("give --ggml, or leave ggml out of --contenders")
    if flags.tune and not flags.tuning:
        parser.error("--tune needs --tuning")
    if not flags.ceiling > 0:
        parser.error("--ceiling must be positive")
    return flags


def select_suites(flags: argparse.Namespace) -> dict[str, list[Case]]:
    def is_wanted(case: Case) -> bool:
        return all(it in (getattr(flags, name) or [it]) for name, it in describe(case).items())

    return {suite: [*filter(is_wanted, SUITES[suite])] for suite in flags.suites}


def find_ours(folder: Path, cases: list[Case]) -> dict[Case, Result | None]:
    results = Results(folder)
    return {case: results.find("bquant", case.format, case.m, case.k, case.n) for case in cases}


def measure(contender: str, cases: list[Case], flags: argparse.Namespace) -> Iterator[Result]:
    if contender == "bquant":
        options = [f"--tuning={flags.tuning}"] if flags.tuning else []
        options += ["--no-dependent-launch"] if flags.no_dependent_launch else []
        return time_bquant(cases, flags.folder, [f"--device={flags.device}", *options])
    if contender == "ggml":
        return time_ggml(cases, find_library(flags.ggml), GGML_DEVICES[flags.device])
    if contender == "copy":
        return time_copy([*filter(None, find_ours(flags.folder, cases).values())])
    # Only these contenders need PyTorch.
    if contender == "humming":
        from time_humming import time_humming

        return time_humming(cases)
    from time_torch import time_torch

    return time_torch(cases)


def run(flags: argparse.Namespace) -> None:
    suites = select_suites(flags)
    cases = list(dict.fromkeys(case for cases in suites.values() for case in cases))
    if not cases:
        raise RuntimeError("no case matches all of the flags")
    if flags.ggml:
        find_library(flags.ggml)
    os.environ["PATH"] += f"{os.pathsep}{TOOLS}"
    flags.folder.mkdir(parents=True, exist_ok=True)
    if flags.tune:
        tune_bquant(cases, flags.folder, flags.tuning, flags.tune)
    for contender in filter(flags.contenders.__contains__, CONTENDERS):
        print(f"timing {contender}", file=sys.stderr, flush=True)
        write_results(flags.folder / f"{contender}.csv", measure(contender, cases, flags))

    results = Results(flags.folder)
    print(*summarize(results, suites, flags.ceiling), sep="\n")
    draw_chart(results, flags.ceiling, flags.folder / "chart.svg")
    if "bquant" in flags.contenders:
        failures = list(find_ours(flags.folder, cases).values()).count(None)
        if failures:
            raise RuntimeError(f"{failures} of {len(cases)} cases failed")


if __name__ == "__main__":
    try:
        run(parse_flags())
    except (
        ImportError,
        MemoryError,
        OSError,
        RuntimeError,
        subprocess.CalledProcessError,
    ) as error:
        sys.exit(f"bench/run.py: error: {error}")
