"""Rounds dense weights to a format, on the device."""

import torch

from .._signature import Buffer
from . import _devices, _kernels
from ._ops import TYPE_NAMES

#: For the formats whose own scales span too little: the largest code times the largest scale.
_RANGES = {"nvfp4": 6 * 448}


def has_tensor_scale(format: str) -> bool:
    return format in _RANGES


def write_rounder(format: str, depth: int, dtype: torch.dtype) -> str:
    x, w = f"tensor<?x{depth}x{TYPE_NAMES[dtype]}>", f"!bquant.tensor<?x{depth}, {format}>"
    scale = "%scale : tensor<f32>" if has_tensor_scale(format) else ""
    return f"""func.func @round(%x: {x}{scale and ", " + scale}) -> ({w} {{bquant.name = "w"}}) {{
  %w = bquant.quantize %x {scale and f"scale({scale})"} : {x} to {w}
  return %w : {w}
}}
"""


def get_plane_name(result: Buffer) -> str:
    return result.name.partition("_")[2]


def round_weights(
    weight: torch.Tensor, format: str
) -> tuple[dict[str, torch.Tensor], torch.Tensor | None]:
    """Gives the planes, and any scale of the whole tensor."""
    if weight.dtype not in (torch.float32, torch.float16, torch.bfloat16):
        raise TypeError(f"the weights must be float32, float16 or bfloat16, not {weight.dtype}")
    if not _devices.runs_kernels(weight.device):
        raise ValueError(f"weights are rounded on a CUDA device, but are on {weight.device}")
    rows = weight.detach().flatten(0, -2)
    largest = torch.stack(torch.aminmax(rows)).abs().max().float()
    if not largest.isfinite():
        raise ValueError("the weights are not all finite")
    scale = (largest / _RANGES[format]).clamp(min=1e-34) if has_tensor_scale(format) else None
    text = write_rounder(format, weight.shape[-1], weight.dtype)
    function = _kernels.get_function(text, _devices.get_target(weight.device))
    planes = _kernels.call(function, [rows] if scale is None else [rows, scale])
    names = map(get_plane_name, function.signature.results)
    shaped = [plane.unflatten(0, weight.shape[:-1]) for plane in planes]
    return dict(zip(names, shaped, strict=True)), scale
