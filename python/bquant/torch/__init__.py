"""Quantized layers and compiled functions for PyTorch. Nothing here is built against it."""

from ._checkpoint import Checkpoint
from ._layers import Experts, Linear, multiply_each, multiply_gated, share_input
from ._ops import Op, Ops, load

__all__ = [
    "Checkpoint",
    "Experts",
    "Linear",
    "Op",
    "Ops",
    "load",
    "multiply_each",
    "multiply_gated",
    "share_input",
]
