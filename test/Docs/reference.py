# RUN: %python %s %docs/reference %generated_reference
"""The reference is what TableGen makes of dialects/ today, and its examples are valid."""

import re
import subprocess
import sys
from pathlib import Path

from pages import get_blocks

committed, generated = (
    {page.name: page.read_text() for page in Path(folder).glob("*.md")} for folder in sys.argv[1:]
)
assert committed == generated, "build the target update-reference to refresh docs/reference"


# The operands of these examples cannot be told from their text.
ARGUMENTS = {
    "bquant.product": "%w: !bquant.tensor<64x256, q4_K>, %x: tensor<1x256xf32>, "
    "%residual: tensor<1x64xf32>",
    "bquant.map": "%x: tensor<8x64xf32>",
    "bquant.top_k": "%logits: tensor<?x128xf32>",
}


def complete(example):
    """Makes a file of an example: an op's operands become the arguments of a function."""
    if example.startswith("!"):
        return "".join(f"!t{n} = {line}\n" for n, line in enumerate(example.splitlines()))
    if not example.startswith("%"):
        return example
    # Operands in clauses have their types beside them, or are indices; the others' come last.
    types = dict(re.findall(r"\((%\w+) : ([^)]+)\)", example))
    types |= dict.fromkeys(re.findall(r"\((%\w+)\)", example), "index")
    leading = [name for name in re.findall(r"%\w+", example)[1:] if name not in types]
    signature = re.findall(r"[\w!.]+<.*?>", example.rpartition(" : ")[2])
    types |= zip(leading, signature, strict=False)
    arguments = ", ".join(f"{name}: {kind}" for name, kind in types.items())
    arguments = ARGUMENTS.get(example.partition(" = ")[2].split()[0], arguments)
    return f"func.func @example({arguments}) {{\n{example}return\n}}\n"


blocks = get_blocks(Path(sys.argv[1], "bquant.md"))
examples = [complete(text) for language, text in blocks if language == "mlir"]
assert examples
command = ["quant-opt", "--split-input-file"]
subprocess.run(
    command, input="// -----\n".join(examples), text=True, check=True, stdout=subprocess.DEVNULL
)
