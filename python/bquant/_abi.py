"""The C interface of a compiled library, as bquant/Runtime/abi.h declares it."""

import ctypes
import enum
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int32, c_size_t, c_uint32, c_void_p

ABI_VERSION = 1


class Flags(enum.IntFlag):
    """What a caller promises, or asks, of one call."""

    NONE = 0
    #: No kernel in flight writes the weights, so the call may read them early.
    WEIGHTS_READY = 1
    #: No kernel starts before the preceding one ends.
    NO_OVERLAP = 2


class KernelError(RuntimeError):
    """A library returned `status`, a `bquant_status` other than zero."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class CFunction(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("buffer_count", c_uint32),
        ("size_count", c_uint32),
        ("buffers", c_void_p),
        ("size_names", c_void_p),
        ("tensors", c_void_p),
        ("load", CFUNCTYPE(c_int32, c_void_p, c_void_p)),
        ("buffer_sizes", CFUNCTYPE(c_int32, c_void_p, c_void_p, c_void_p)),
        ("workspace_size", CFUNCTYPE(c_int32, c_void_p, c_int, c_void_p, c_void_p)),
        ("call", CFUNCTYPE(c_int32, *[c_void_p] * 4, c_size_t, c_uint32, c_void_p)),
        ("last_error", CFUNCTYPE(c_char_p)),
        ("internal", c_void_p),
    )

    def check(self, status: int) -> None:
        """Raises the error of a call that has just returned `status` on this thread."""
        if status != 0:
            raise KernelError(status, self.last_error().decode(errors="replace"))

    def get_workspace_bytes(self, device: int, sizes: "ctypes.Array[ctypes.c_int64]") -> int:
        count = c_size_t()
        self.check(self.workspace_size(ctypes.addressof(self), device, sizes, ctypes.byref(count)))
        return count.value


class CLibrary(ctypes.Structure):
    _fields_ = (
        ("abi_version", c_uint32),
        ("function_count", c_uint32),
        ("functions", POINTER(CFunction)),
        ("description", c_char_p),
        ("source", c_char_p),
    )


def open_library(path: str) -> CLibrary:
    """Loads a library for the rest of the process's life."""
    getter = getattr(ctypes.CDLL(path), "bquant_get_library", None)
    if getter is None:
        raise OSError(f"{path} was not made by quant-compile --emit=shared")
    getter.restype = POINTER(CLibrary)
    library: CLibrary = getter().contents
    if library.abi_version != ABI_VERSION:
        raise OSError(f"{path} has ABI version {library.abi_version}, not {ABI_VERSION}")
    return library
