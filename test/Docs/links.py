# RUN: %python %s %docs
"""Every relative link of the manual leads somewhere, and the README's module compiles."""

import re
import subprocess
import sys
from pathlib import Path

from pages import get_blocks

docs = Path(sys.argv[1])
readme = docs.parent / "README.md"
for page in [readme, *docs.rglob("*.md")]:
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), f"{page} links to {path}"
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [title.lower().replace(" ", "-") for title in titles], (page, anchor)

(module,) = [text for language, text in get_blocks(readme) if language == "mlir"]
assert ".entry" in subprocess.check_output(["quant-compile", "-"], input=module, text=True)
