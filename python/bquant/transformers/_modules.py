"""What stands in for a model's embeddings, gated MLPs and experts."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import torch

from ..torch import Experts, Linear, multiply_each, multiply_gated, share_input
from ..torch._layers import Layer, activate
from ..torch._recipes import ACTIVATIONS

Gate = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


class Embedding(torch.nn.Module):
    """Looks rows of `table` up. A tied head is that very module."""

    def __init__(self, table: Linear, dtype: torch.dtype, scale: float | None) -> None:
        super().__init__()
        self.table, self.scale = table, scale
        self.num_embeddings, self.embedding_dim = table.shape
        # It gives the model a dtype and a device, and follows `to`.
        self.register_buffer("weight", torch.empty(0, dtype=dtype), persistent=False)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        rows = self.table.dequantize(ids, self.weight.dtype)
        return rows if self.scale is None else rows * self.scale


class GatedMlp(torch.nn.Module):
    def __init__(self, original: Any, activation: str) -> None:
        super().__init__()
        self.gate_proj, self.up_proj = original.gate_proj, original.up_proj
        self.down_proj, self.activation = original.down_proj, activation

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        gated = multiply_gated(self.gate_proj, self.up_proj, x, activation=self.activation)
        return self.down_proj(gated)


class Mixture(torch.nn.Module):
    """`stacks` are `down_proj`, and `gate_up_proj` or its two halves."""

    def __init__(self, original: Any, stacks: Mapping[str, Experts]) -> None:
        super().__init__()
        for name, stack in stacks.items():
            self.add_module(name, stack)
        self.num_experts = stacks["down_proj"].shape[0]
        self.is_split = "gate_up_proj" not in stacks
        self.interleaves = not original.is_concatenated
        original._parameters.clear()
        self.apply_gate = original._apply_gate
        self.activation = find_activation(self._gate) if self.is_split else None

    def _gate(self, gates: torch.Tensor, ups: torch.Tensor) -> torch.Tensor:
        return self.apply_gate(
            torch.stack([gates, ups], -1 if self.interleaves else -2).flatten(-2)
        )

    def forward(
        self, hidden_states: torch.Tensor, top_k_index: torch.Tensor, top_k_weights: torch.Tensor
    ) -> torch.Tensor:
        x, ids = hidden_states, top_k_index
        if self.activation:
            gated = multiply_gated(self.gate_proj, self.up_proj, x, ids, self.activation)
        elif self.is_split:
            gated = self._gate(*multiply_each([self.gate_proj, self.up_proj], x, ids))
        else:
            gated = self.apply_gate(self.gate_up_proj(x, ids))
        return self.down_proj(gated, ids, top_k_weights)


def find_activation(gate: Gate) -> str | None:
    """The activation with which `multiply_gated` computes what `gate` does, by trying it."""
    steps = torch.logspace(-2, 3, 32, dtype=torch.float64, device="cpu")
    gates, ups = torch.meshgrid(2 * [torch.cat([-steps, steps])], indexing="ij")
    try:
        result = gate(gates[None], ups[None])[0]
    except (AttributeError, RuntimeError, TypeError, ValueError):
        # It does more than these three layers.
        return None
    for name in ACTIVATIONS:
        if result.shape == ups.shape and result.allclose(activate(name, gates) * ups, 1e-6, 1e-7):
            return name
    return None


def _get_gate(mlp: Any) -> Gate:
    """What `mlp` computes if its gate and up give known results, and down is a known function."""

    def run(gates: torch.Tensor, ups: torch.Tensor) -> torch.Tensor:
        x = gates.sin()
        stand_ins = {
            "gate_proj": lambda given: gates + (given - x),
            "up_proj": lambda given: ups + (given - x),
            "down_proj": lambda given: given.flip(-1),
        }
        probe = copy.copy(mlp.eval())
        probe._modules = mlp._modules | stand_ins
        return probe.forward(x).flip(-1)

    return run


def _find_layers(module: torch.nn.Module, *names: str) -> list[Any]:
    """Empty unless all are ours, and take inputs of one size."""
    layers = [module._modules.get(name) for name in names]
    sizes = {layer.in_features if isinstance(layer, Linear) else None for layer in layers}
    return layers if len(sizes) == 1 and None not in sizes else []


def _holds_only_its_layers(mlp: torch.nn.Module) -> bool:
    return all(key.partition(".")[0].endswith("_proj") for key in mlp.state_dict())


def fuse(model: Any) -> None:
    """Has Q, K and V share a kernel, and gate and up."""
    for name, module in list(model.named_modules()):
        attention = _find_layers(module, "q_proj", "k_proj", "v_proj")
        if attention and not model.config.is_encoder_decoder:
            share_input(attention)
        if not (halves := _find_layers(module, "gate_proj", "up_proj")):
            continue
        activation = _holds_only_its_layers(module) and find_activation(_get_gate(module))
        if activation:
            model.set_submodule(name, GatedMlp(module, activation))
        else:
            share_input(halves)


def list_recipes(model: torch.nn.Module) -> list[tuple[str, list[Layer]]]:
    """The kind and the layers of each call that a model with matrices will make."""
    calls: list[tuple[str, list[Layer]]] = []
    called_together = set()
    for module in model.modules():
        if isinstance(module, Embedding):
            calls.append(("rows", [module.table]))
        elif isinstance(module, GatedMlp):
            calls.append((module.activation, [module.gate_proj, module.up_proj]))
            called_together.update(calls[-1][1])
        elif isinstance(module, Linear) and module not in called_together:
            calls.append(("each", list(module.team.layers) if module.team else [module]))
    return calls
