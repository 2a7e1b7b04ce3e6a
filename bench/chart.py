"""Draws the share of the ceiling by format, and the time by column count."""

from pathlib import Path
from statistics import geometric_mean

import matplotlib
from cases import FORMATS, SHAPES, SUITES, SWEPT_SHAPE
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter
from results import Result, Results

COLORS = {"bquant": "#0b6fb8", "ggml": "#e08a1e", "torch_int4": "#3f9b57", "cublas_bf16": "#777777"}


def find_all(
    results: Results, contender: str, names: list[str], shapes: list[tuple[int, int]], n: int
) -> list[Result]:
    """Nothing unless every cell was timed, so that all means are over the same cells."""
    found = [results.find(contender, name, m, k, n) for name in names for m, k in shapes]
    return [result for result in found if result] if all(found) else []


def draw_shares(axes: Axes, results: Results, ceiling: float) -> None:
    def find_shares(contender: str) -> dict[int, float]:
        found = (find_all(results, contender, [name], SHAPES, 1) for name in FORMATS)
        return {
            place: geometric_mean(cell.rate for cell in cells) / ceiling
            for place, cells in enumerate(found)
            if cells
        }

    for contender, shift in [("bquant", -0.2), ("ggml", 0.2)]:
        if shares := find_shares(contender):
            places = [place + shift for place in shares]
            axes.bar(places, [*shares.values()], 0.4, label=contender, color=COLORS[contender])
    if shares := find_shares("copy"):
        axes.plot([*shares], [*shares.values()], "k_", markersize=14, label="copying only")
    names = [name.removeprefix("gguf_").upper() for name in FORMATS]
    axes.set_xticks(range(len(names)), names, rotation=60, ha="right", rotation_mode="anchor")
    axes.set_ylim(0, 1.1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_title(f"One column: share of {ceiling:,.0f} GB/s, geomean of four shapes")


def draw_times(axes: Axes, results: Results) -> None:
    columns = sorted({case.n for case in SUITES["columns"]})
    for label, color in COLORS.items():
        contender, names = (
            (label, [*FORMATS]) if label in ("bquant", "ggml") else ("torch", [label])
        )
        found = {n: find_all(results, contender, names, [SWEPT_SHAPE], n) for n in columns}
        times = {n: geometric_mean(it.us for it in cells) for n, cells in found.items() if cells}
        if times:
            axes.plot([*times], [*times.values()], "o-", label=label, color=color)
    axes.set(xscale="log", yscale="log", xlabel="columns", ylabel="microseconds")
    axes.set_xticks(columns, map(str, columns))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(lambda y, _: f"{y:g}" if f"{y:g}"[0] in "25" else "")
    axes.set_title("{}x{}: geomean of the formats".format(*SWEPT_SHAPE))


def draw_chart(results: Results, ceiling: float, path: Path) -> None:
    figure = Figure(figsize=(12, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[2, 1])
    draw_shares(left, results, ceiling)
    draw_times(right, results)
    for axes, legend_columns in [(left, 3), (right, 1)]:
        axes.spines[["top", "right"]].set_visible(False)
        if axes.has_data():
            axes.legend(loc="upper left", ncols=legend_columns, frameon=False)
    # The same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "bquant"}):
        figure.savefig(path, metadata={"Date": None})
