"""The contest's `custom_kernel`. make_submission.py fills in the constants and the C interface."""

import base64
import ctypes
import functools
import json
import lzma
import math
import os
from typing import Any

import torch

from bquant._abi import CFunction, open_library

#: Where the library for each (M, N, K, L) lies in the archive; that for None takes any shape.
EXTENTS: dict[tuple[int, ...] | None, tuple[int, int]] = {}
#: The rows of B in a GEMV, which pads its one row to a whole tile of scales. Zero in a GEMM.
B_ROWS = 0
#: The libraries one after another, through xz and base 85.
ARCHIVE = ""


@functools.cache
def _unpack_archive() -> bytes:
    return lzma.decompress(base64.b85decode(ARCHIVE))


@functools.cache
def _load(begin: int, end: int) -> tuple[CFunction, list[str]]:
    """A function, and the names of its dynamic sizes."""
    # The descriptor stays open, since the loader tells libraries apart by their paths.
    # Some builds of Python lack os.memfd_create.
    descriptor = ctypes.CDLL(None).memfd_create(b"kernels", 0)
    with os.fdopen(descriptor, "wb", closefd=False) as file:
        file.write(_unpack_archive()[begin:end])
    library = open_library(f"/proc/self/fd/{descriptor}")
    return library.functions[0], json.loads(library.description)["functions"][0]["sizes"]


def _check_layout(name: str, layout: Any, order: list[int], shape: list[int], width: int) -> None:
    """Checks that a tensor is dense and has `shape` when its dimensions are taken in `order`."""
    sizes, strides, dtype = layout
    fits = (
        dtype.itemsize == width
        and len(sizes) == len(order)
        and [sizes[dim] for dim in order] == shape
        and all(
            shape[i] == 1 or strides[dim] == math.prod(shape[i + 1 :])
            for i, dim in enumerate(order)
        )
    )
    if not fits:
        raise ValueError(f"'{name}' is not laid out as in the contest: it is {layout}")


@functools.cache
def _prepare(layouts: tuple[Any, ...], device: torch.device) -> tuple[Any, ...]:
    """All that a call needs besides its pointers."""
    a, sfa, b, sfb, c = layouts
    (m, n, batches), k = c[0], 2 * a[0][1]
    for name, codes, scales, rows in [("a", a, sfa, m), ("b", b, sfb, B_ROWS or n)]:
        _check_layout(name, codes, [2, 0, 1], [batches, rows, k // 2], 1)
        tiles = [batches, -(-rows // 128), -(-k // 64), 32, 4, 4]
        _check_layout(f"sf{name}_permuted", scales, [5, 2, 4, 0, 1, 3], tiles, 1)
    _check_layout("c", c, [2, 0, 1], [batches, m, 1 if B_ROWS else n], 2)

    function, names = _load(*EXTENTS.get((m, n, k, batches), EXTENTS[None]))
    values = {"M": m, "N": n, "K": k, "L": batches}
    sizes = (ctypes.c_int64 * len(names))(*(values[name] for name in names))
    count = function.get_workspace_bytes(device.index or 0, sizes)
    return function, sizes, torch.empty(count, dtype=torch.uint8, device=device), count


_Pointers = ctypes.c_void_p * 5


def custom_kernel(data: tuple[torch.Tensor, ...]) -> torch.Tensor:
    """Fills and returns c. Calls of one shape share a workspace, so they must not overlap."""
    a, b, _, _, sfa, sfb, c = data
    tensors = a, sfa, b, sfb, c
    if any(tensor.device != c.device for tensor in tensors):
        raise ValueError("a, b, c and the permuted scales must be on one device")
    layouts = tuple((tensor.shape, tensor.stride(), tensor.dtype) for tensor in tensors)
    function, sizes, workspace, count = _prepare(layouts, c.device)
    pointers = _Pointers(*[tensor.data_ptr() for tensor in tensors])
    stream = torch.cuda.current_stream(c.device).cuda_stream
    address = ctypes.addressof(function)
    function.check(function.call(address, pointers, sizes, workspace.data_ptr(), count, 0, stream))
    return c
