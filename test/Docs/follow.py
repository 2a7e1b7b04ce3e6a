# RUN: %python %s %docs/tutorial.md %if gpu %{ --gpu %}
# RUN: %python %s %docs/formats.md
# RUN: %python %s %docs/products.md
# RUN: %python %s %docs/layers.md
# RUN: %python %s %docs/linalg.md
# RUN: %python %s %docs/running.md
# RUN: %python %s %docs/simulator.md
# RUN: %python %s %docs/tuning.md
# RUN: %python %s %docs/deploying.md
"""Follows a page as its reader would: saves its files, runs its commands, compares their output.

Blocks of `console` and `cmake` need a model or an installation; other tests run their like.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import get_blocks

blocks = get_blocks(sys.argv[1])
examples = Path(sys.argv[1]).parent.parent / "examples"
assert blocks
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    Path("examples").symlink_to(examples)
    for language, text in blocks:
        if name := re.match(r"(?://|#) (\w+\.\w+)\n", text):
            Path(name[1]).write_text(text)
        elif language == "mlir":
            tool = ["quant-compile", "-"] if "return" in text else ["quant-opt"]
            subprocess.run(tool, input=text, text=True, check=True, stdout=subprocess.DEVNULL)
        elif language == "json":
            Path("page.json").write_text(text)
            subprocess.run(
                [
                    "quant-compile",
                    "examples/swiglu.mlir",
                    "--shape=N=1",
                    "--tuning=page.json",
                    "--report",
                ],
                check=True,
            )
        elif language == "c":
            # Whatever a fragment does not declare is a null pointer or a zero.
            names = sorted(
                set(re.findall(r"\b(\w+)(?=,|\);)", re.sub(r'".*"', "", text)))
                - {"bytes", "status", "stderr", "BQUANT_WEIGHTS_READY"}
            )
            zeros = "".join(f"{name} = 0, " for name in names)
            source = f"#include <stdio.h>\nenum {{ {zeros} }};\nvoid f(void) {{ {text} }}"
            command = [
                "cc",
                "-Werror=implicit-function-declaration",
                "-fsyntax-only",
                "-xc",
                "-",
                "-include",
                next(Path().glob("*.h")),
            ]
            subprocess.run(command, input=source, text=True, check=True)
        elif language == "sh":
            script = text.replace("python3", shlex.quote(sys.executable))
            if "--gpu" not in sys.argv:
                script = script.replace("--bench", "--device=sim")
            output = subprocess.check_output(["sh", "-ec", script], text=True)
        elif language not in ("console", "cmake"):
            assert text in output, f"the page shows\n{text}\nbut the command prints\n{output}"
    os.chdir("/")
