"""Compiles quantized matrix products, and loads compiled ones. For PyTorch, see `bquant.torch`."""

from ._abi import Flags, KernelError
from ._compiler import CompileError, CompileWarning, Diagnostic, compile, compile_library
from ._library import Function, Library
from ._signature import Buffer, Plan, Signature, View
from ._tools import get_prefix

__all__ = [
    "Buffer",
    "CompileError",
    "CompileWarning",
    "Diagnostic",
    "Flags",
    "Function",
    "KernelError",
    "Library",
    "Plan",
    "Signature",
    "View",
    "compile",
    "compile_library",
    "get_prefix",
]
