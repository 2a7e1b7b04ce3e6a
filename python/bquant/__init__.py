"""Loads libraries made by `quant-compile --emit=shared`. For PyTorch, see `bquant.torch`."""

from ._abi import Flags, KernelError
from ._library import Function, Library
from ._signature import Buffer, Plan, Signature, View

__all__ = ["Buffer", "Flags", "Function", "KernelError", "Library", "Plan", "Signature", "View"]
