"""Times, and the CSV files that hold them."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Result(NamedTuple):
    format: str
    m: int
    k: int
    n: int
    weight_bytes: int
    us: float

    @property
    def rate(self) -> float:
        """The weights that were read, in GB/s."""
        return self.weight_bytes / self.us / 1e3


def write_results(path: Path, results: Iterable[Result]) -> None:
    """Writes each result as it comes, so that an interrupted run keeps what it measured."""
    with path.open("w", newline="", buffering=1) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*Result._fields, "weight_GBps"])
        for result in results:
            writer.writerow([*result[:-1], f"{result.us:.2f}", f"{result.rate:.0f}"])


def parse_result(row: dict[str, str]) -> Result:
    m, k, n, size = (int(row[name]) for name in ("m", "k", "n", "weight_bytes"))
    return Result(row["format"], m, k, n, size, float(row["us"]))


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


class Results:
    """The files of one run: a CSV for each contender."""

    def __init__(self, folder: Path) -> None:
        self._by_contender = {
            path.stem: {result[:4]: result for result in map(parse_result, read_rows(path))}
            for path in folder.glob("*.csv")
        }

    def find(self, contender: str, name: str, m: int, k: int, n: int) -> Result | None:
        return self._by_contender.get(contender, {}).get((name, m, k, n))
