"""Compiled functions as PyTorch custom ops. Nothing here is built against PyTorch."""

import functools
import hashlib
import operator
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false

from .._abi import Flags
from .._compiler import build_library
from .._library import Function, Library
from .._signature import Buffer, Plan, View, get_element_bytes
from . import _devices

DTYPES = {
    "u8": torch.uint8,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
TYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()} | {torch.bool: "i8"}


def _get_view(buffer: Buffer, dtype: torch.dtype, shape: Any, strides: Any) -> View:
    name, width = TYPE_NAMES.get(dtype, str(dtype)), dtype.itemsize
    shape, strides = tuple(shape), tuple(stride * width for stride in strides)
    # A plane is bytes. They may come as any type of one byte, such as FP8, or as floats if its
    # format is that very type or has float scales.
    holds_plane = buffer.format and buffer.type == "u8" and (width == 1 or dtype.is_floating_point)
    if not holds_plane or (buffer.format in DTYPES and width > 1 and name != buffer.format):
        return View(name, shape, strides)
    if width > 1 and shape and (strides[-1] == width or shape[-1] == 1):
        shape, strides = (*shape[:-1], shape[-1] * width), (*strides[:-1], 1)
    return View("u8", shape, strides)


def allocate(view: View, device: torch.device) -> torch.Tensor:
    strides = [stride // get_element_bytes(view.type) for stride in view.strides]
    return torch.empty_strided(view.shape, strides, dtype=DTYPES[view.type], device=device)


def _realign(tensor: torch.Tensor) -> torch.Tensor:
    """A copy with the same strides, at the start of an allocation."""
    span = 1 + sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.as_strided((span,), (1,)).clone().as_strided(tensor.shape, tensor.stride())


@torch.library.custom_op("bquant::refuse_gradient", mutates_args=())
def refuse_gradient(
    gradients: list[torch.Tensor], shape: list[int], dtype: torch.dtype, name: str
) -> torch.Tensor:
    # An op, so that it raises when `backward` runs, and not when `torch.compile` traces it.
    raise RuntimeError(f"{name}: a bquant op has no gradient; detach its result or its arguments")


@refuse_gradient.register_fake
def _trace_gradient(
    gradients: list[torch.Tensor], shape: list[int], dtype: torch.dtype, name: str
) -> torch.Tensor:
    return gradients[0].new_empty(shape, dtype=dtype)


class Op:
    """One function, registered as `op`. Call it with a tensor for each argument.

    A quantized argument is one tensor for each plane. It returns new tensors: one, or a tuple.
    """

    def __init__(
        self, registry: torch.library.Library, name: str, function: Function, owner: "Ops"
    ) -> None:
        self._owner = owner
        self.function = function
        self.signature = function.signature
        self._prepare = functools.lru_cache(maxsize=256)(self._prepare_uncached)
        arguments = "".join(f"Tensor arg{i}, " for i in range(len(self.signature.arguments)))
        results = ", ".join(["Tensor"] * len(self.signature.results))
        registry.define(
            f"{name}({arguments}int flags, SymInt[] sizes) -> ({results})",
            tags=(torch.Tag.needs_exact_strides,),
        )
        registry.impl(name, self._run, "CompositeExplicitAutograd")
        torch.library.register_fake(f"{registry.ns}::{name}", self._trace, lib=registry)
        torch.library.register_autograd(
            f"{registry.ns}::{name}", self._backward, setup_context=self._remember, lib=registry
        )
        #: Takes the tensors, the flags, and each dynamic size or -1 to infer it.
        self.op = getattr(getattr(torch.ops, registry.ns), name).default

    def __call__(
        self,
        *tensors: torch.Tensor,
        weights_ready: bool = False,
        sizes: Mapping[str, int] | None = None,
    ) -> Any:
        """Enqueues the kernels on the current stream.

        `weights_ready` promises that no kernel in flight writes the weights, so that the call may
        overlap the one before. `sizes` gives dynamic sizes that the arguments do not tell.
        """
        self.signature.check_count(len(tensors))
        given = dict(sizes or {})
        values = [given.pop(name, -1) for name in self.signature.size_names]
        if given:
            raise TypeError(f"{self.signature.name} has no size '{min(given)}'")
        return self.op(*tensors, Flags.WEIGHTS_READY.value if weights_ready else 0, values)

    def __reduce__(self) -> tuple[Any, ...]:
        # An op is registered once, so copies of a module share it.
        return operator.getitem, (self._owner, self.signature.name)

    @staticmethod
    def _remember(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.layouts = [(list(t.shape), t.dtype) if t.requires_grad else None for t in inputs[:-2]]
        # An empty list counts as a list of tensors, and wants a list back.
        ctx.for_sizes = None if inputs[-1] else []

    def _backward(self, ctx: Any, *gradients: torch.Tensor) -> tuple[Any, ...]:
        refusals = [
            layout and refuse_gradient(list(gradients), *layout, self.signature.name)
            for layout in ctx.layouts
        ]
        return (*refusals, None, ctx.for_sizes)

    def _plan(self, layouts: Sequence[Any], sizes: Sequence[int]) -> Plan:
        pairs = zip(self.signature.arguments, layouts, strict=True)
        named = zip(self.signature.size_names, sizes, strict=True)
        return self.signature.plan(
            [_get_view(buffer, *layout) for buffer, layout in pairs],
            {name: size for name, size in named if not guard_or_false(size < 0)},
            guard_or_false,
        )

    def _prepare_uncached(
        self, layouts: tuple[Any, ...], sizes: tuple[int, ...], device: int
    ) -> tuple[Plan, int]:
        plan = self._plan(layouts, sizes)
        return plan, self.function.get_workspace_bytes(plan.sizes, device)

    def _trace(self, *arguments: Any) -> Any:
        *tensors, _, sizes = arguments
        plan = self._plan([(t.dtype, t.shape, t.stride()) for t in tensors], sizes)
        results = tuple(allocate(view, tensors[0].device) for view in plan.results)
        return results[0] if len(results) == 1 else results

    def _run(self, *arguments: Any) -> Any:
        *tensors, flags, sizes = arguments
        device = _devices.get_common_device(self.signature, tensors)
        layouts = tuple((t.dtype, t.shape, t.stride()) for t in tensors)
        plan, workspace_bytes = self._prepare(layouts, tuple(sizes), device.index or 0)
        with torch.cuda.device(device):
            # Inductor makes such views of its own accord, and drops a `clone` that would help.
            for i, buffer in enumerate(self.signature.arguments):
                if tensors[i].data_ptr() % buffer.alignment and tensors[i].numel():
                    tensors[i] = _realign(tensors[i])
                    if buffer.format:
                        flags &= ~Flags.WEIGHTS_READY.value
                        warnings.warn(
                            f"{self.signature.name}: '{buffer.name}' is not aligned to "
                            f"{buffer.alignment} bytes, and is copied for each call",
                            stacklevel=1,
                        )
            results = tuple(allocate(view, device) for view in plan.results)
            # PyTorch hands this memory out again only to later work of the same stream.
            workspace = torch.empty(workspace_bytes, dtype=torch.uint8, device=device)
            self.function.call(
                [tensor.data_ptr() for tensor in (*tensors, *results)],
                plan.sizes,
                workspace=workspace.data_ptr(),
                workspace_bytes=workspace_bytes,
                flags=flags,
                stream=torch.cuda.current_stream().cuda_stream,
            )
        return results[0] if len(results) == 1 else results


class Ops(Mapping[str, Op]):
    """The functions of one library, by name. Get it from `load` or `bquant.compile`."""

    def __init__(self, library: Library, recipe: tuple[Callable[..., "Ops"], Any]) -> None:
        """`recipe` is a function and its arguments, which give these ops in any process."""
        self.library = library
        self._recipe = recipe
        # torch.compile's caches know an op by its name, which must change when its shapes do.
        digest = hashlib.sha256((ascii(recipe[1]) + library.description).encode())
        self._registry = torch.library.Library(f"bquant_{digest.hexdigest()[:12]}", "DEF")
        self._ops = {
            name: Op(
                self._registry,
                re.sub(r"\W", "_", f"f{i}_{name}", flags=re.ASCII),
                function,
                self,
            )
            for i, (name, function) in enumerate(library.items())
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe

    def __getitem__(self, name: str) -> Op:
        return self._ops[self.library[name].signature.name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ops)

    def __len__(self) -> int:
        return len(self._ops)

    def for_tensor(self, name: str) -> Op:
        """The op that takes the checkpoint tensor `name` as its weights."""
        return self._ops[self.library.for_tensor(name).signature.name]


@functools.cache
def _load_once(path: Path) -> Ops:
    return Ops(Library(path), (load, (path,)))


def load(path: str | os.PathLike[str]) -> Ops:
    """Registers the functions of a library. A process loads each path once."""
    return _load_once(Path(path).resolve())


@functools.cache
def compile_once(text: str, flags: tuple[str, ...], tuned: bytes) -> Ops:
    """`tuned` is what the tuning file holds, so that a change of that is noticed."""
    return Ops(build_library(text, flags), (compile_once, (text, flags, tuned)))
