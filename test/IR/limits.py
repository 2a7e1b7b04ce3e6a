# RUN: %python %s %t.mlir
"""Expressions past the limits are refused."""

import sys
from pathlib import Path

from harness import expect_refusal, run

path = Path(sys.argv[1])


def with_code(code):
    form = f"#bquant.format<block = 8, plane p = 8 bytes, code(i) = {code}>"
    path.write_text(f"func.func private @f(!bquant.tensor<1x8, {form}>)")
    return path


DEEP = 600
for code in [
    "(" * DEEP + "1" + ")" * DEEP,
    "- " * DEEP + "1",
    "concat(" * DEEP + ")" * DEEP,
    "i8(" * DEEP + ")" * DEEP,
    "if i below 1 then 1 else " * DEEP + "1",
    "u1(p, bit " + "(" * DEEP + "i" + ")" * DEEP + ")",
    "u1(p, bit " + "- " * DEEP + "i)",
]:
    expect_refusal("quant-opt", with_code(code), saying="may nest at most 256 deep")

for code in ["1 + " * 64 + "1", "1 * " * DEEP + "1", "concat(" + "u1(p, bit i), " * DEEP + "1)"]:
    expect_refusal("quant-opt", with_code(code), saying="at most 128 operators and operands")

remainders = " + ".join(f"i mod {divisor}" for divisor in range(2, DEEP))
expect_refusal(
    "quant-opt", with_code(f"u1(p, bit {remainders})"), saying="at most 64 operators and operands"
)

# The deepest terms within the limits print in a form that parses again.
for code in ["1 - (" * 63 + "1" + ")" * 63, "i8(" + "concat(" * 126 + "u8(p, byte i)" + ")" * 127]:
    printed = run("quant-opt", with_code(code)).stdout
    path.write_text(printed)
    assert run("quant-opt", path).stdout == printed
