"""Prints tables.mlir, the codebooks of the built-in formats, from the `gguf` package."""

from typing import Any

import numpy as np
from gguf import quants
from numpy.typing import NDArray

HEADER = """\
// Written by generate_tables.py; do not edit.
//
// The values are ggml's, as its `gguf` Python package gives them
// (MIT licence, copyright Georgi Gerganov and the ggml authors)."""
LINE_WIDTH = 100


def get_grid(kind: Any) -> NDArray[np.int8]:
    kind.init_grid()
    return np.asarray(kind.grid, np.int8).reshape(kind.grid_shape)


def get_ternary_digits() -> NDArray[np.int8]:
    """Decodes TQ1_0 blocks of scale 1 whose first byte takes every value."""
    blocks = np.zeros((256, quants.TQ1_0.type_size), np.uint8)
    blocks[:, 0] = np.arange(256)
    blocks[:, -2:] = np.ones(1, np.float16).view(np.uint8)
    return np.asarray(quants.TQ1_0.dequantize_blocks(blocks)[:, :160:32], np.int8)


def get_tables() -> dict[str, NDArray[Any]]:
    every_byte = np.arange(256, dtype=np.uint8)
    return {
        "doubled_e2m1": np.array(quants.MXFP4.kvalues, np.int8),
        "halved_e8m0": quants.MXFP4.e8m0_to_fp32_half(every_byte),
        "halved_ue4m3": quants.NVFP4.ue4m3_to_fp32(every_byte).astype(np.float32),
        "ternary_digits": get_ternary_digits(),
        "even_signs": np.frombuffer(quants.IQ2_XXS.ksigns, np.uint8),
        "iq4_values": np.array(quants.IQ4_NL.kvalues, np.int8),
        "iq3_s_grid": get_grid(quants.IQ3_S),
        "iq3_xxs_grid": get_grid(quants.IQ3_XXS),
        "iq2_s_grid": get_grid(quants.IQ2_S),
        "iq2_xs_grid": get_grid(quants.IQ2_XS),
        "iq2_xxs_grid": get_grid(quants.IQ2_XXS),
        "iq1_grid": get_grid(quants.IQ1_S),
    }


def format_table(name: str, table: NDArray[Any]) -> str:
    element = {"int8": "i8", "uint8": "ui8", "float32": "f32"}[table.dtype.name]
    lines = [" "]
    for row in table.tolist():
        entry = f"{row:.8e}" if element == "f32" else str(row).replace(" ", "")
        if len(lines[-1]) + len(entry) + 2 > LINE_WIDTH:
            lines.append(" ")
        lines[-1] += f" {entry},"
    values = "\n".join(lines).removesuffix(",")
    shape = "x".join(map(str, table.shape))
    return f"#{name} = dense<[\n{values}\n]> : tensor<{shape}x{element}>"


if __name__ == "__main__":
    print(HEADER, *(format_table(*entry) for entry in get_tables().items()), sep="\n\n")
