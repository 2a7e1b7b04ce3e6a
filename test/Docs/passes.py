# RUN: %python %s %docs/reference/passes.md %S/Inputs/passes.mlir
"""Each pass has a reference entry, whose two examples are excerpts of real IR before and after."""

import re
import subprocess
import sys
from pathlib import Path

from harness import run
from pages import find_blocks, shows

sections = re.split(r"^### `-(\S+)`$", Path(sys.argv[1]).read_text(), flags=re.MULTILINE)
entries = dict(zip(sections[1::2], sections[2::2], strict=True))


def check(name, before, options=""):
    after = subprocess.check_output(["quant-opt", f"--{name}{options}"], input=before, text=True)
    first, second = (
        text for language, text in find_blocks(entries.pop(name)) if language == "mlir"
    )
    assert shows(first, before), f"before {name}, the page shows\n{first}"
    assert shows(second, after), f"after {name}, the page shows\n{second}"
    assert not shows(second, before), f"the examples of {name} show no change"
    return after


text = Path(sys.argv[2]).read_text()
dump = run("quant-opt", sys.argv[2], "--bquant-pipeline=target=sm_90", "--dump-pass-pipeline")
for name in re.findall(r"[\w-]*bquant-[\w-]+", dump.stderr):
    if name == "bquant-choose-schedules":
        stages = ["--bquant-select-schedule=target=vulkan", "--bquant-build-kernels"]
        kernels = subprocess.check_output(["quant-opt", *stages], input=text, text=True)
        check("convert-bquant-to-spirv", kernels)
    text = check(name, text, "=shape=N=8" * (name == "bquant-specialize-shapes"))
    if name == "bquant-form-dispatches":
        check("bquant-inline-dispatches", text)
assert not entries, f"the pipeline does not run {[*entries]}"
