#!/usr/bin/env python3
"""Writes one self-contained submission.py for GPU MODE's nvfp4_gemv or nvfp4_gemm.

It embeds a kernel for each official shape and one for any other, and needs only PyTorch to run.
quant-compile must be on the PATH.
"""

import argparse
import base64
import lzma
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from problems import PROBLEMS, Shape

HERE = Path(__file__).resolve().parent
ABI = HERE.parents[1] / "python" / "bquant" / "_abi.py"
ABI_IMPORT = "from bquant._abi import CFunction, open_library\n"


def compile_shape(problem: str, shape: Shape | None, flags: list[str]) -> bytes:
    command = ["quant-compile", str(HERE.parent / f"nvfp4_{problem}.mlir"), *flags]
    if shape:
        sizes = dict(zip("MNKL", shape, strict=True))
        command.append(
            "--shape=" + ",".join(f"{n}={sizes[n]}" for n in PROBLEMS[problem].size_names)
        )
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "libkernel.so")
        subprocess.run([*command, "--emit=shared", "-o", str(library)], check=True)
        return library.read_bytes()


def make_submission(problem: str, shapes: list[Shape], flags: list[str]) -> str:
    cases = [*dict.fromkeys(shapes), None]
    archive, extents = b"", {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        libraries = pool.map(lambda shape: compile_shape(problem, shape, flags), cases)
        for shape, library in zip(cases, libraries, strict=True):
            extents[shape and tuple(shape)] = len(archive), len(archive) + len(library)
            archive += library
            print(f"[{len(extents)}/{len(cases)}] {shape or 'any shape'}", file=sys.stderr)
    packed = base64.b85encode(lzma.compress(archive)).decode()
    return (
        (HERE / "entry.py").read_text().replace(ABI_IMPORT, ABI.read_text())
        + f"\n\nEXTENTS = {extents}\nB_ROWS = {128 if problem == 'gemv' else 0}\n"
        + f"ARCHIVE = {packed!r}\n"
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options, such as --tuning, go to quant-compile."
    )
    parser.add_argument("problem", choices=PROBLEMS)
    parser.add_argument("--target", default="sm_100a", help="one or several; the contest has B200s")
    parser.add_argument("-o", dest="output", type=Path, default=Path("submission.py"))
    args, flags = parser.parse_known_args()
    problem = PROBLEMS[args.problem]
    try:
        text = make_submission(
            args.problem, problem.tests + problem.benchmarks, [f"--target={args.target}", *flags]
        )
        args.output.write_text(text)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
