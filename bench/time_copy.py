"""Times a kernel that only reads as many bytes as the weights have."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cases import count_copies
from results import Result

SOURCE = Path(__file__).with_name("copy.cu")


def time_copy(products: list[Result]) -> Iterator[Result]:
    sizes = sorted({product.weight_bytes for product in products})
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "copy")
        subprocess.run(["nvcc", "-O2", "-arch=native", SOURCE, "-o", program], check=True)
        requests = "".join(f"{size} {count_copies(size)}\n" for size in sizes)
        answers = subprocess.check_output([program], input=requests, text=True).split()
    times = dict(zip(sizes, map(float, answers), strict=True))
    for product in products:
        yield product._replace(us=times[product.weight_bytes])
