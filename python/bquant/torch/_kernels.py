"""The one op behind all layers. It compiles a recipe when it first meets it."""

import functools
import math
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

from .._abi import Flags
from .._compiler import build_library
from .._library import Function
from .._signature import View, get_element_bytes
from . import _devices
from ._ops import TYPE_NAMES, allocate, refuse_gradient
from ._recipes import Inputs, read_recipe, write_function


@functools.cache
def get_function(text: str, target: str) -> Function:
    (function,) = build_library(text, (f"--target={target}",)).values()
    return function


def compile_all(jobs: Iterable[tuple[str, str]]) -> None:
    """Has `get_function` know each text for its target, on all cores."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda job: get_function(*job), dict.fromkeys(jobs)))


@functools.lru_cache(maxsize=1024)
def _plan(function: Function, count: int, device: int) -> tuple[Any, ...]:
    """The sizes, the bytes of each argument, the results, and the bytes of the workspace."""
    signature = function.signature
    sizes = dict.fromkeys(signature.size_names, count)
    views: list[View] = [buffer.get_view(sizes) for buffer in signature.arguments]
    return (
        tuple(sizes.values()),
        [math.prod(view.shape) * get_element_bytes(view.type) for view in views],
        [buffer.get_view(sizes) for buffer in signature.results],
        function.get_workspace_bytes(tuple(sizes.values()), device),
    )


def call(
    function: Function, tensors: Sequence[torch.Tensor], flags: Flags = Flags.NONE
) -> list[torch.Tensor]:
    """Takes each tensor as its bytes. The first one's first size is the only dynamic one."""
    signature = function.signature
    signature.check_count(len(tensors))
    device = _devices.get_common_device(signature, tensors)
    count = tensors[0].shape[0]
    sizes, extents, views, workspace_bytes = _plan(function, count, device.index or 0)
    operands = []
    for buffer, tensor, extent in zip(signature.arguments, tensors, extents, strict=True):
        if tensor.nbytes != extent:
            raise ValueError(f"'{buffer.name}' must have {extent} bytes, but has {tensor.nbytes}")
        if not tensor.is_contiguous() or tensor.data_ptr() % buffer.alignment:
            tensor = tensor.clone(memory_format=torch.contiguous_format)
            flags = Flags.NONE
        operands.append(tensor)
    with torch.cuda.device(device):
        results = [allocate(view, device) for view in views]
        workspace = torch.empty(workspace_bytes, dtype=torch.uint8, device=device)
        function.call(
            [tensor.data_ptr() for tensor in (*operands, *results)],
            sizes,
            workspace=workspace.data_ptr(),
            workspace_bytes=workspace_bytes,
            flags=flags,
            stream=torch.cuda.current_stream().cuda_stream,
        )
    return results


@functools.cache
def _find_function(recipe: str, inputs: Inputs, device: torch.device) -> Function:
    if not _devices.runs_kernels(device):
        raise ValueError(f"a bquant layer runs on a CUDA device, but its input is on {device}")
    return get_function(write_function(read_recipe(recipe), inputs), _devices.get_target(device))


def _run(
    recipe: str, dtype: torch.dtype, inputs: list[torch.Tensor], stored: list[torch.Tensor]
) -> list[torch.Tensor]:
    x, *routing = inputs
    ids, mix = [*(TYPE_NAMES[tensor.dtype] for tensor in routing), "", ""][:2]
    slots = routing[0].shape[1] if routing else 0
    gain = "" if read_recipe(recipe).epsilon is None else TYPE_NAMES[stored[0].dtype]
    middle = tuple(x.shape[1:-1])
    types = Inputs(TYPE_NAMES[x.dtype], TYPE_NAMES[dtype], middle, ids, mix, slots, gain)
    function = _find_function(recipe, types, x.device)
    # Only in a graph do calls come fast enough to overlap, and no load can precede one there.
    is_captured = x.is_cuda and torch.cuda.is_current_stream_capturing()
    return call(function, inputs + stored, Flags.WEIGHTS_READY if is_captured else Flags.NONE)


def _trace(
    recipe: str, dtype: torch.dtype, inputs: list[torch.Tensor], stored: list[torch.Tensor]
) -> list[torch.Tensor]:
    leading = inputs[1].shape if len(inputs) == 2 else inputs[0].shape[:1]
    widths = read_recipe(recipe).get_widths()
    return [inputs[0].new_empty((*leading, width), dtype=dtype) for width in widths]


def _remember(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
    ctx.layouts = [[(list(t.shape), t.dtype, t.requires_grad) for t in it] for it in inputs[2:]]


def _backward(ctx: Any, gradients: list[torch.Tensor]) -> tuple[Any, ...]:
    refusals = [
        [refuse_gradient(gradients, *layout, "a layer") if wants else None for *layout, wants in it]
        for it in ctx.layouts
    ]
    return (None, None, *refusals)


_registry = torch.library.Library("bquant", "FRAGMENT")
_registry.define(
    "apply(str recipe, ScalarType dtype, Tensor[] inputs, Tensor[] stored) -> Tensor[]"
)
_registry.impl("apply", _run, "CompositeExplicitAutograd")
torch.library.register_fake("bquant::apply", _trace, lib=_registry)
torch.library.register_autograd("bquant::apply", _backward, setup_context=_remember, lib=_registry)

#: Takes a recipe, the results' dtype, x with any ids and mix, and the function's other arguments.
apply = torch.ops.bquant.apply.default
