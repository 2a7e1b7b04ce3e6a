# RUN: %python %s %docs/tutorial.md %if gpu %{ --gpu %}
# RUN: %python %s %docs/formats.md
"""Follows a page as its reader would: saves its files, runs its commands, compares their output."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import get_blocks

blocks = get_blocks(sys.argv[1])
assert blocks
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for language, text in blocks:
        if name := re.match(r"(?://|#) (\w+\.\w+)\n", text):
            Path(name[1]).write_text(text)
        elif language == "mlir":
            subprocess.run(["quant-opt"], input=text, text=True, check=True)
        elif language == "sh":
            script = text.replace("python3", shlex.quote(sys.executable))
            if "--gpu" not in sys.argv:
                script = script.replace("--bench", "--device=sim")
            output = subprocess.check_output(["sh", "-ec", script], text=True)
        else:
            assert text in output, f"the page shows\n{text}\nbut the command prints\n{output}"
    os.chdir("/")
