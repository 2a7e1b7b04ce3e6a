# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %examples
"""What reaches PTX and machine code on Blackwell. The code is assembled, and never run."""

import re
import sys
from pathlib import Path

import ir
import oracle
from harness import run, run_tests

examples = Path(sys.argv[1])


def compile_code(target, *flags):
    """The PTX and the disassembly of k.mlir, which must not spill."""
    flags = ["k.mlir", f"--target={target}", *flags]
    report = run("quant-compile", *flags, "--emit=cubin", "-o", "k.cubin", "--report").stdout
    assert set(re.findall(r"spills +(\d+)", report)) == {"0"}, report
    sass = run("nvdisasm", "k.cubin").stdout
    assert "__cuda_syscall" not in sass
    return run("quant-compile", *flags).stdout, sass


def test_block_scaled_instructions():
    warp = {
        "nvfp4": r"mxf4nvf4\.block_scale\.scale_vec::4X\S*ue4m3",
        "mxfp4": r"mxf4\.block_scale\.scale_vec::2X\S*ue8m0",
    }
    tensor = {"nvfp4": r"mxf4nvf4\.block_scale\.block16", "mxfp4": r"mxf4\.block_scale\.block32"}
    cases = [
        ("gemv", []),
        ("gemv", ["--shape=M=7168,K=16384,L=1"]),
        ("gemm", ["--shape=M=128,N=7168,K=16384,L=1"]),
    ]
    for name in ("nvfp4", "mxfp4"):
        for problem, flags in [*cases, ("gemm", [])]:
            text = (examples / f"nvfp4_{problem}.mlir").read_text()
            Path("k.mlir").write_text(text.replace(", nvfp4", f", {name}"))
            for target in [
                "sm_120a",
                "sm_100a",
                *["sm_121a", "sm_103a", "sm_120f", "sm_100f"] * bool(flags),
            ]:
                ptx, sass = compile_code(target, *flags)
                if target.startswith("sm_12"):
                    assert (
                        re.search(r"mma\.sync\.aligned\.m16n8k64\S*" + warp[name], ptx)
                        and "OMMA.SF" in sass
                    )
                else:
                    assert re.search(r"tcgen05\.mma\S*" + tensor[name], ptx) and "UTCOMMA" in sass


def test_float_activations_use_native_conversions():
    for name, conversion in [("nvfp4", "f16x2.e2m1x2"), ("mxfp8", "f16x2.e4m3x2")]:
        Path("k.mlir").write_text(
            ir.matmul(
                ir.quantized((512, 1024), name), ir.dense((4, 1024), "f16"), ir.dense((4, 512))
            )
        )
        for target in ("sm_120a", "sm_100a"):
            assert conversion in compile_code(target)[0]


def test_every_format_assembles():
    functions = [
        ir.matmul(
            ir.quantized((512, 1024), name),
            ir.dense((2, 1024), "bf16"),
            ir.dense((2, 512)),
            name=f"f_{name}",
        )
        for name in oracle.FORMATS
    ]
    Path("k.mlir").write_text("".join(functions))
    for target in ("sm_120a", "sm_100a"):
        report = run("quant-compile", "k.mlir", f"--target={target}", "--report").stdout
        assert report.count("__product") >= len(functions)


run_tests(globals())
