"""Times our own kernels, through quant-run, which verifies each one first."""

import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cases import DENSE_FORMATS, STORED_TYPES, Case
from results import Result, parse_result, read_rows

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
EXPERTS = 32
INT4 = """#bquant.format<block = 128, plane codes = 64 bytes, plane scales = 2 bytes,
  scale(g) = bf16(scales, byte 0), code(i) = u4(codes, bit 4 * i) - 8>"""
TYPES = STORED_TYPES | {"int4": INT4}


def name_function(case: Case) -> str:
    return f"{case.format.replace(':', '_')}_{case.m}x{case.k}"


def write_function(case: Case, max_columns: int) -> str:
    name, _, activations = case.format.partition(":")
    m, k = case.m // case.batches, case.k
    weights, ids, slots = f"{m}x{k}", "", ""
    if activations == "experts":
        weights, activations, slots = f"{EXPERTS}x{weights}", "bf16", f"{case.batches}x"
        ids = f"%ids: tensor<?x{slots}i32>"
    element = "f32" if activations in ("", "rounded") else activations
    w, x, y = (
        f"!bquant.tensor<{weights}, {TYPES.get(name, name)}>",
        f"tensor<?x{k}x{element}>",
        f"tensor<?x{slots}{m}x{element}>",
    )
    arguments = f'%w: {w}, %x: {x} {{bquant.dims = ["N", "K"]}}' + (ids and f", {ids}")
    text = f"func.func @{name_function(case)}({arguments}) -> {y} {{\n"
    operand = "%x"
    if not activations and name not in DENSE_FORMATS:
        quantized = f"!bquant.tensor<?x{k}, q8>"
        text += f"  %q = bquant.quantize %x : {x} to {quantized}\n"
        operand, x = "%q", quantized
    elif activations == "rounded":
        rounded = f"tensor<?x{k}xbf16>"
        text += f"  %h = arith.truncf %x : {x} to {rounded}\n"
        operand, x = "%h", rounded
    # The bound spares compiling kernels that the run does not launch.
    clauses = (ids and f" ids({ids})") + f" {{bquant.max_columns = {max_columns * case.batches}}}"
    text += f"  %y = bquant.matmul %w, {operand}{clauses} : {w}, {x} -> {y}\n"
    return text + f"  return %y : {y}\n}}\n"


def plan_runs(cases: list[Case], folder: Path) -> Iterator[tuple[list[str], list[Case]]]:
    """Writes modules to `folder`; gives arguments for quant-run or quant-tune, and their cases."""
    functions = defaultdict(list)
    for case in cases:
        m, k = case.m // case.batches, case.k
        if case.format == "contest":
            shape = f"--shape=M={m},K={k},L={case.batches}"
            yield [str(EXAMPLES / "nvfp4_gemv.mlir"), shape], [case]
        elif case.format == "contest_gemm":
            # The contest calls the columns M.
            shape = f"--shape=M={case.n},N={m},K={k},L={case.batches}"
            yield [str(EXAMPLES / "nvfp4_gemm.mlir"), shape], [case]
        else:
            functions[name_function(case)].append(case)

    modules = defaultdict(list)
    for sweep in functions.values():
        modules[tuple(sorted(case.n for case in sweep))].append(sweep)
    for columns, sweeps in modules.items():
        path = folder / f"n{'-'.join(map(str, columns))}.mlir"
        path.write_text("\n".join(write_function(sweep[0], columns[-1]) for sweep in sweeps))
        sizes = f"--size=N={','.join(map(str, columns))}"
        yield [str(path), sizes], [case for sweep in sweeps for case in sweep]


def tune_bquant(cases: list[Case], folder: Path, tuning: Path, seconds: float) -> None:
    for arguments, covered in plan_runs(cases, folder):
        budget = f"--budget={seconds * len(covered) / len(cases)}"
        subprocess.run(["quant-tune", *arguments, budget, "-o", tuning], check=True)


def time_bquant(cases: list[Case], folder: Path, flags: list[str]) -> Iterator[Result]:
    """Leaves out a case that fails; quant-run says why."""
    for arguments, covered in plan_runs(cases, folder):
        by_key = {(name_function(case), case.n): case for case in covered}
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "times.csv")
            command = ["quant-run", *arguments, *flags, "--bench", f"--csv={path}"]
            with (folder / "bquant.log").open("a") as log:
                subprocess.run(command, stdout=log, check=False)
            for row in read_rows(path) if path.exists() else []:
                result = parse_result(row)
                case = covered[0] if len(covered) == 1 else by_key[row["function"], result.n]
                yield Result(case.format, case.m, case.k, case.n, result.weight_bytes, result.us)
