"""A compiled library and its functions, called with raw device pointers."""

import ctypes
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ._abi import CFunction, Flags, open_library
from ._signature import Signature


class Function:
    """One compiled function. Its methods may be called from any thread.

    `sizes` has a value for each of `signature.size_names`. `stream` is a CUDA stream's handle, and
    decides the device. A failure raises `KernelError`.
    """

    def __init__(self, entry: CFunction, signature: Signature) -> None:
        self.signature = signature
        self._entry = entry
        self._address = ctypes.addressof(entry)
        self._pointer_array = ctypes.c_void_p * entry.buffer_count
        self._size_array = ctypes.c_int64 * entry.size_count

    def load(self, stream: int = 0) -> None:
        """Loads the code onto the stream's device, as the first call otherwise does."""
        self._entry.check(self._entry.load(self._address, stream))

    def get_workspace_bytes(self, sizes: Sequence[int], device: int = 0) -> int:
        return self._entry.get_workspace_bytes(device, self._pack_sizes(sizes))

    def call(
        self,
        pointers: Sequence[int],
        sizes: Sequence[int],
        *,
        workspace: int = 0,
        workspace_bytes: int = 0,
        flags: Flags = Flags.NONE,
        stream: int = 0,
    ) -> None:
        """Enqueues the kernels. `pointers` has the arguments, then the results."""
        self._check_length("pointers", pointers, self._entry.buffer_count)
        buffers, values = self._pointer_array(*pointers), self._pack_sizes(sizes)
        self._entry.check(
            self._entry.call(
                self._address, buffers, values, workspace, workspace_bytes, flags, stream
            )
        )

    def _pack_sizes(self, sizes: Sequence[int]) -> "ctypes.Array[ctypes.c_int64]":
        self._check_length("sizes", sizes, self._entry.size_count)
        return self._size_array(*sizes)

    def _check_length(self, what: str, values: Sequence[int], count: int) -> None:
        if len(values) != count:
            raise TypeError(f"{self.signature.name} takes {count} {what}, but got {len(values)}")


class Library(Mapping[str, Function]):
    """The functions of a file made by `quant-compile --emit=shared`, by name."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        library = open_library(str(self.path))
        #: JSON: the targets, and each function's buffers, shapes and strides.
        self.description: str = library.description.decode(errors="replace")
        self._functions: dict[str, Function] = {}
        self._served: dict[str, str] = {}
        for position, entry in enumerate(json.loads(self.description)["functions"]):
            self._functions[entry["name"]] = Function(library.functions[position], Signature(entry))
            for tensor in entry["tensors"]:
                self._served.setdefault(tensor, entry["name"])

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            raise KeyError(f"{self.path} has no function '{name}', only {', '.join(self)}")
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)

    def for_tensor(self, name: str) -> Function:
        """The function that takes the checkpoint tensor `name` as its weights."""
        if name not in self._served:
            raise KeyError(f"no function of {self.path} serves tensor '{name}'")
        return self._functions[self._served[name]]
