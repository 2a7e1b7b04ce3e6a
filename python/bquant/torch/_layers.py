"""Modules that hold quantized weights as they are stored."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import torch

from . import _kernels
from ._ops import TYPE_NAMES
from ._recipes import ACTIVATIONS, Weights, get_tensor_type, write_recipe
from ._rounding import round_weights

_FLOATS = (torch.float32, torch.float16, torch.bfloat16)


def _describe(name: str, tensor: torch.Tensor | None) -> str:
    if tensor is None:
        return ""
    if tensor.dtype not in _FLOATS:
        raise TypeError(f"'{name}' must be float32, float16 or bfloat16, not {tensor.dtype}")
    return get_tensor_type(TYPE_NAMES[tensor.dtype], *tensor.shape)


class Norm(NamedTuple):
    """An RMSNorm. Its epsilon is JSON, since torch.compile would make a number a variable."""

    gain: torch.Tensor
    epsilon: str


class Layer(torch.nn.Module):
    """What `Linear` and `Experts` share.

    `type` is a `!bquant.tensor<...>`, and `planes` has a tensor with the bytes of each of its
    planes, in their order. x is multiplied by `pre_quant_scale` and read in `column_order`; the
    sums are multiplied by `tensor_scale`, or divided by it, before `bias` is added.
    """

    rank: int
    tensor_scale: torch.Tensor | None
    bias: torch.Tensor | None
    pre_quant_scale: torch.Tensor | None
    column_order: torch.Tensor | None

    def __init__(
        self,
        type: str,
        planes: Mapping[str, torch.Tensor],
        *,
        tensor_scale: torch.Tensor | None = None,
        scale_divides: bool = False,
        bias: torch.Tensor | None = None,
        pre_quant_scale: torch.Tensor | None = None,
        column_order: torch.Tensor | None = None,
    ) -> None:
        super().__init__()
        scale_type = _describe("tensor_scale", tensor_scale)
        weights = Weights(type, scale_type, scale_divides, _describe("bias", bias))
        self.type, self.shape, self.description = type, weights.shape, json.dumps(weights)
        if len(self.shape) != self.rank:
            raise ValueError(f"{self._get_name()} takes weights of rank {self.rank}, not {type}")
        self.out_features, self.in_features = self.shape[-2:]
        self.plane_names = tuple(
            f"weight_{name}" if len(planes) > 1 else "weight_bytes" for name in planes
        )
        buffers = dict(zip(self.plane_names, planes.values(), strict=True)) | {
            "tensor_scale": tensor_scale,
            "bias": bias,
            "pre_quant_scale": pre_quant_scale,
            "column_order": column_order,
        }
        for name, tensor in buffers.items():
            self.register_buffer(name, None if tensor is None else tensor.detach().contiguous())

    @classmethod
    def from_dense(
        cls, weight: torch.Tensor, format: str, bias: torch.Tensor | None = None
    ) -> Self:
        """Rounds `weight`, which is on a CUDA device, to a format that `bquant.quantize` writes."""
        planes, scale = round_weights(weight, format)
        type = f"!bquant.tensor<{'x'.join(map(str, weight.shape))}, {format}>"
        return cls(type, planes, tensor_scale=scale, bias=bias)

    def get_operands(self, *, with_bias: bool = True) -> list[torch.Tensor]:
        # Compiled code checks at each call what was read here, and an attribute takes more checks.
        names = (*self.plane_names, "tensor_scale", *["bias"] * with_bias)
        return [tensor for name in names if (tensor := self._buffers[name]) is not None]

    def reads_x_as_it_is(self) -> bool:
        return self._buffers["pre_quant_scale"] is None and self._buffers["column_order"] is None

    def prepare(self, x: torch.Tensor) -> torch.Tensor:
        if x.dtype not in _FLOATS:
            raise TypeError(f"x must be float32, float16 or bfloat16, not {x.dtype}")
        if x.shape[-1:] != (self.in_features,):
            raise ValueError(f"x must end in {self.in_features}, but has shape {tuple(x.shape)}")
        if self.reads_x_as_it_is():
            return x
        if self.pre_quant_scale is not None:
            x = (x.float() * self.pre_quant_scale).to(x.dtype)
        return x if self.column_order is None else x.index_select(-1, self.column_order)

    def extra_repr(self) -> str:
        shown = self.type if len(self.type) < 80 else self.type[:72] + " ...>"
        return f"{shown}, bias={self.bias is not None}"

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Any:
        def keep_bytes(tensor: torch.Tensor) -> torch.Tensor:
            moved = fn(tensor.reshape(-1).view(torch.uint8))
            return moved.view(tensor.dtype).view(tensor.shape)

        # So that `half()` and its like leave scales as their format has them.
        return super()._apply(keep_bytes, recurse)  # type: ignore[no-untyped-call]


class Linear(Layer):
    """`x @ W.T + bias`, for a quantized matrix W. The result has x's dtype."""

    rank = 2
    #: See `share_input`.
    team: "Team | None" = None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.team is None:
            return multiply_layers("each", [self], x)[0]
        return self.team.multiply(self, x)

    def dequantize(
        self, rows: torch.Tensor | None = None, dtype: torch.dtype = torch.float32
    ) -> torch.Tensor:
        """W, or those rows of it. A row that it lacks is zeros."""
        operands = self.get_operands(with_bias=False)
        if rows is None:
            rows = torch.arange(self.out_features, device=operands[0].device)
        _check_ids("rows", rows)
        recipe = write_recipe("rows", [self.description])
        (weights,) = _kernels.apply(recipe, dtype, [rows.reshape(-1)], operands)
        if self.column_order is not None:
            weights = weights.index_select(1, self.column_order.argsort())
        if self.pre_quant_scale is not None:
            weights = (weights.float() * self.pre_quant_scale).to(dtype)
        return weights.view(*rows.shape, self.in_features)


class Experts(Layer):
    """A stack of quantized matrices `[E, M, K]`, of which each token's slots choose some."""

    rank = 3

    def forward(
        self, x: torch.Tensor, ids: torch.Tensor, mix: torch.Tensor | None = None
    ) -> torch.Tensor:
        """`ids` is `[..., S]`, and x `[..., K]` or `[..., S, K]`. Gives `[..., S, M]`.

        With `mix`, which is shaped as `ids`, gives the weighted sum of the slots: `[..., M]`.
        """
        return multiply_layers("each", [self], x, ids, mix)[0]


def _check_ids(name: str, ids: torch.Tensor) -> None:
    if ids.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"{name} must be int32 or int64, not {ids.dtype}")


def multiply_layers(
    kind: str,
    layers: Sequence[Layer],
    x: torch.Tensor,
    ids: torch.Tensor | None = None,
    mix: torch.Tensor | None = None,
    *,
    norm: Norm | None = None,
    residual: torch.Tensor | None = None,
) -> list[torch.Tensor]:
    """`norm` is for matrices that read x as it is, and `residual` for one matrix."""
    x = layers[0].prepare(x)
    depth = x.shape[-1]
    if any(
        layer.in_features != depth or layer.rank != (2 if ids is None else 3) for layer in layers
    ):
        raise ValueError("the layers must have one K, and be experts just if there are ids")
    if ids is None:
        leading, inputs = x.shape[:-1], [x.reshape(-1, depth)]
    else:
        _check_ids("ids", ids)
        if ids.dim() == 0 or x.shape[:-1] not in (ids.shape[:-1], ids.shape):
            raise ValueError(
                f"x of shape {tuple(x.shape)} suits no ids of shape {tuple(ids.shape)}"
            )
        slots = ids.shape[-1]
        leading = ids.shape
        inputs = [x.reshape(-1, *x.shape[ids.dim() - 1 :]), ids.reshape(-1, slots)]
        if mix is not None:
            if mix.shape != ids.shape or mix.dtype not in _FLOATS:
                raise ValueError(f"mix must be floats of shape {tuple(ids.shape)}")
            leading = ids.shape[:-1]
            inputs.append(mix.reshape(-1, slots))
    descriptions = [layer.description for layer in layers]
    epsilon = "null" if norm is None else norm.epsilon
    recipe = write_recipe(kind, descriptions, epsilon, residual is not None)
    stored = [tensor for layer in layers for tensor in layer.get_operands()]
    if norm is not None:
        stored.insert(0, norm.gain)
    if residual is not None:
        stored.append(residual)
    results = _kernels.apply(recipe, x.dtype, inputs, stored)
    return [y.view(*leading, y.shape[-1]) for y in results]


def can_share_x(layers: Sequence[Layer]) -> bool:
    return all(layer.reads_x_as_it_is() for layer in layers)


def multiply_each(
    layers: Sequence[Layer], x: torch.Tensor, ids: torch.Tensor | None = None
) -> list[torch.Tensor]:
    """The result of each layer on x, such as Q, K and V, from one kernel."""
    if can_share_x(layers):
        return multiply_layers("each", layers, x, ids)
    return [multiply_layers("each", [layer], x, ids)[0] for layer in layers]


class Team:
    """Layers of which the first to be called computes the others' results too."""

    def __init__(self, layers: Sequence[Linear]) -> None:
        self.layers = list(layers)
        #: By a layer's place: the input, and the result that it has yet to fetch.
        self.waiting: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}

    def compute(self, x: torch.Tensor) -> list[torch.Tensor]:
        return multiply_each(self.layers, x)

    def multiply(self, layer: Linear, x: torch.Tensor) -> torch.Tensor:
        if not can_share_x(self.layers):
            return multiply_layers("each", [layer], x)[0]
        own = next(i for i, member in enumerate(self.layers) if member is layer)
        known = self.waiting.pop(own, None)
        if known is not None and known[0] is x:
            return known[1]
        results = self.compute(x)
        self.waiting.update({i: (x, y) for i, y in enumerate(results) if i != own})
        return results[own]


def share_input(layers: Sequence[Linear]) -> None:
    """Makes one kernel of layers that are called in turn on one tensor, which does not change."""
    team = Team(layers)
    for layer in layers:
        layer.team = team


def activate(activation: str, x: torch.Tensor) -> torch.Tensor:
    if activation == "silu":
        return torch.nn.functional.silu(x)
    return torch.nn.functional.gelu(x, approximate="tanh" if activation == "gelu_tanh" else "none")


def multiply_gated(
    gate: Layer,
    up: Layer,
    x: torch.Tensor,
    ids: torch.Tensor | None = None,
    activation: str = "silu",
) -> torch.Tensor:
    """`activation(gate(x)) * up(x)`, from one kernel: "silu", "gelu" or "gelu_tanh"."""
    if activation not in ACTIVATIONS:
        raise ValueError(f"the activation must be one of {', '.join(ACTIVATIONS)}")
    if gate.shape != up.shape:
        raise ValueError(f"gate and up must have one shape, not {gate.shape} and {up.shape}")
    if can_share_x([gate, up]):
        return multiply_layers(activation, [gate, up], x, ids)[0]
    gates, ups = multiply_each([gate, up], x, ids)
    return activate(activation, gates) * ups
