# RUN: %python %s %t.mlir
"""No built-in integer or FP4 format is decoded element by element."""

import re
import sys
from pathlib import Path

import oracle
from harness import run

for name in oracle.FORMATS:
    if not re.fullmatch(r"b?f\d+|.*fp[68].*", name):
        plan = run("quant-format", name).stdout
        assert "decoding: word-parallel" in plan, f"{name}:\n{plan}"


def plan(clauses):
    Path(sys.argv[1]).write_text(f"#f = #bquant.format<block = 128, {clauses}>")
    text = run("quant-format", sys.argv[1]).stdout
    assert "decoding: word-parallel" in text, text
    return float(re.search(r"instructions per weight: (.*)", text)[1])


# A zero point costs no more than an offset, but for its few instructions in each group.
planes = "plane q = 64 bytes, plane s = 2 bytes, plane z = 2 bytes, scale(g) = f16(s, byte 0)"
by_offset = plan(f"{planes}, offset(g) = f16(z, byte 0), code(i) = u4(q, bit 4 * i)")
assert plan(f"{planes}, code(i) = u4(q, bit 4 * i) - u4(z, bit 0) - 1") < by_offset + 0.05

# Two codes of a table of floats take a shift, a mask and a lookup.
table = f"table t = dense<{[n / 7 for n in range(16)]}> : tensor<16xf32>"
assert (
    plan(f"{planes}, {table}, code(i) = t[u4(q, byte i floordiv 2, bit 4 - 4 * (i mod 2))]") < 1.6
)

# A format that has no better plan says so.
Path(sys.argv[1]).write_text("""#f = #bquant.format<block = 32, plane p = 66 bytes,
  scale(g) = f16(p, byte 0), code(i) = i16(p, byte 2 + 2 * i)>""")
assert "decoding: element by element" in run("quant-format", sys.argv[1]).stdout
