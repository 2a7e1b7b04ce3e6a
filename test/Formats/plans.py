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

# A format that has no better plan says so.
Path(sys.argv[1]).write_text("""#f = #bquant.format<block = 32, plane p = 66 bytes,
  scale(g) = f16(p, byte 0), code(i) = i16(p, byte 2 + 2 * i)>""")
assert "decoding: element by element" in run("quant-format", sys.argv[1]).stdout
