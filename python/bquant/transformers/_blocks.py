"""Moves a decoder block's norms and residual adds into its products, under torch.compile.

Attention stays the model's own code, and gets the real norm. Where it only hands that to Q, K and
V, and only returns what O gives, fused calls take their places, and the compiler drops the others.
"""

import copy
import functools
import inspect
import json
from typing import Any

import torch

from ..torch import Linear
from ..torch._layers import Norm, Team, can_share_x, multiply_layers
from ._modules import GatedMlp

_NORMS = ("input_layernorm", "post_attention_layernorm")
#: What code raises on stand-ins if it does more than we look for.
_MISFITS = (AttributeError, KeyError, RuntimeError, TypeError, ValueError)


class _Inputs(Team):
    """Q, K and V."""

    #: While a block is traced: its norm's result, that norm's input, and the norm.
    origin: tuple[torch.Tensor, torch.Tensor, Norm] | None = None

    def compute(self, x: torch.Tensor) -> list[torch.Tensor]:
        if self.origin is None or self.origin[0] is not x:
            return super().compute(x)
        return multiply_layers("each", self.layers, self.origin[1], norm=self.origin[2])


class _Output(Team):
    """O."""

    #: While a block is traced: the input and the result of each call.
    calls: list[tuple[torch.Tensor, torch.Tensor]] | None = None

    def multiply(self, layer: Linear, x: torch.Tensor) -> torch.Tensor:
        (y,) = self.compute(x)
        if self.calls is not None:
            self.calls.append((x, y))
        return y


def _add_product(residual: torch.Tensor, layer: Linear, x: torch.Tensor) -> torch.Tensor:
    if x.dtype != residual.dtype or (*x.shape[:-1], layer.out_features) != tuple(residual.shape):
        return residual + layer(x)
    return multiply_layers("each", [layer], x, residual=residual)[0]


def _is_watched(module: torch.nn.Module) -> bool:
    """Whether it or its layers have a hook, which might miss a call or write in place."""
    members = [module, *module._modules.values()]
    return any(it is not None and (it._forward_hooks or it._forward_pre_hooks) for it in members)


def _run_block(
    block: Any,
    epsilons: tuple[str, ...],
    defaults: dict[str, Any],
    hidden_states: torch.Tensor,
    *args: Any,
    **kwargs: Any,
) -> torch.Tensor:
    x, attention, mlp = hidden_states, block.self_attn, block.mlp
    first, second = block.input_layernorm, block.post_attention_layernorm
    inputs, output = attention.q_proj.team, attention.o_proj.team
    halves = [mlp.gate_proj, mlp.up_proj]
    if (
        args
        or not torch.compiler.is_compiling()
        or not can_share_x(halves)
        or any(_is_watched(it) for it in (first, attention, second, mlp))
    ):
        return type(block).forward(block, x, *args, **kwargs)

    normed = first(x)
    inputs.origin, output.calls = (normed, x, Norm(first.weight, epsilons[0])), []
    attended = attention(hidden_states=normed, **{**defaults, **kwargs})[0]
    sources = [source for source, result in output.calls if result is attended]
    inputs.origin = output.calls = None
    x = _add_product(x, attention.o_proj, sources[0]) if sources else x + attended
    (gated,) = multiply_layers(mlp.activation, halves, x, norm=Norm(second.weight, epsilons[1]))
    return _add_product(x, mlp.down_proj, gated)


def _find_epsilon(norm: Any) -> str:
    """Empty unless it is a plain RMSNorm, by trying it."""
    epsilon = getattr(norm, "variance_epsilon", getattr(norm, "eps", None))
    if not isinstance(epsilon, float) or list(norm.state_dict()) != ["weight"]:
        return ""
    steps = torch.arange(norm.weight.numel(), dtype=torch.float32, device="cpu")
    probe, gain = copy.copy(norm), 2 + steps.cos()
    probe._parameters = {"weight": gain}
    x = torch.stack([steps.sin() + 0.5, steps.sin() * epsilon**0.5])[None]
    try:
        is_plain = probe.forward(x).allclose(torch.rms_norm(x, gain.shape, gain, epsilon), 1e-4)
    except _MISFITS:
        return ""
    return json.dumps(epsilon) if is_plain else ""


def _is_usual(block: Any, names: list[str]) -> bool:
    """Whether it adds attention and then its MLP, each after a norm, and passes its keywords on."""
    x = torch.logspace(-2, 5, 32, dtype=torch.float64, device="cpu").view(1, 2, -1)
    given, received = {name: object() for name in [*names, "another"]}, {}

    def attend(hidden_states: torch.Tensor, **kwargs: Any) -> tuple[torch.Tensor, None]:
        received.update(kwargs)
        return hidden_states * 3, None

    probe = copy.copy(block)
    probe._modules = dict(zip(_NORMS, (torch.sin, torch.cos), strict=True))
    probe._modules |= {"self_attn": attend, "mlp": torch.exp}
    middle = x + x.sin() * 3
    try:
        return probe.forward(x, **given).equal(middle + middle.cos().exp()) and received == given
    except _MISFITS:
        return False


def fuse_blocks(model: torch.nn.Module) -> None:
    block: Any
    for block in model.modules():
        if block._modules.keys() != {*_NORMS, "self_attn", "mlp"}:
            continue
        first, last = (getattr(block.self_attn, it, None) for it in ("q_proj", "o_proj"))
        if not (isinstance(first, Linear) and first.team and isinstance(last, Linear)):
            continue
        if not (isinstance(block.mlp, GatedMlp) and isinstance(block.mlp.down_proj, Linear)):
            continue
        epsilons = tuple(_find_epsilon(block._modules[name]) for name in _NORMS)
        _, *parameters = inspect.signature(block.forward).parameters.values()
        named = [it for it in parameters if it.kind is not it.VAR_KEYWORD]
        if not all(epsilons) or not _is_usual(block, [it.name for it in named]):
            continue
        inputs, last.team = _Inputs(first.team.layers), _Output([last])
        for layer in inputs.layers:
            layer.team = inputs
        defaults = {it.name: it.default for it in named if it.default is not it.empty}
        block.forward = functools.partial(_run_block, block, epsilons, defaults)
