# RUN: %python %s %docs/architecture.md
"""The page's product, lowered by the page's flags, gives the IR that the page shows."""

import subprocess
import sys

from pages import get_blocks, shows

(_, text), *blocks = get_blocks(sys.argv[1])
steps = 0
for language, block in blocks:
    if language == "mlir":
        # Each excerpt starts with a comment that names the passes since the one before.
        flags = [word for word in block.split("\n")[0].split() if word.startswith("--")]
        assert flags, block
        text = subprocess.check_output(["quant-opt", *flags], input=text, text=True)
        assert shows(block, text), f"the page shows\n{block}"
    else:
        ptx = subprocess.check_output(["quant-compile", "-"], input=text, text=True)
        assert language == "ptx" and shows(block, ptx), f"the page shows\n{block}"
    steps += 1
assert steps >= 6
