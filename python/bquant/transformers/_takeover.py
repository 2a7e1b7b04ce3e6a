"""Puts quantized layers in the place of a model's own, first empty and then loaded."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

from .._compiler import CompileError
from ..torch import Checkpoint, Experts, Linear, _devices, _kernels
from ..torch._layers import Layer
from ..torch._ops import allocate
from ..torch._rounding import write_rounder
from ._modules import Embedding, Mixture
from ._places import Place, Places

Loader = Callable[[torch.device], Layer]


def _reorder(layer: Layer, place: Place) -> Layer:
    """Only GGUF files ask for it, whose one plane has a row of bytes for each row."""
    device = layer.get_operands()[0].device
    if place.rows is not None:
        for name in [*layer.plane_names, *["bias"] * (layer.bias is not None)]:
            setattr(layer, name, getattr(layer, name)[place.rows.to(device)])
    if place.columns is not None:
        layer.column_order = place.columns.to(device)
    return layer


def _find_obstacle(module: Any, parameter: str) -> str:
    """Why no layer of ours can stand for the module that has this parameter."""
    if parameter in ("gate_up_proj", "down_proj") and hasattr(module, "_apply_gate"):
        is_usual = module.has_gate and not module.has_post_expert_norm
        return "" if is_usual else f"{type(module).__name__} has no plain gated experts"
    for kind in (torch.nn.Linear, Conv1D, torch.nn.Embedding):
        if parameter == "weight" and type(module).forward is kind.forward:
            return "its rows are renormalized" if getattr(module, "max_norm", None) else ""
    if parameter == "weight" and hasattr(module, "scalar_embed_scale"):
        return ""
    return f"{type(module).__name__} is no plain linear layer, embedding or stack of experts"


class Takeover:
    def __init__(
        self,
        model: Any,
        places: Places,
        format: str | None,
        skip: Sequence[str],
        unrounded: Sequence[str],
        dtype: torch.dtype,
    ) -> None:
        """Modules in `skip` are to be dense, and those in `unrounded` stay as they are stored."""
        self.unrounded = unrounded
        self.model, self.places, self.format, self.skip = model, places, format, skip
        self.checkpoint: Checkpoint = places.checkpoint
        self.dtype = dtype
        #: The tensors that `transformers` need not load.
        self.taken: set[str] = set()
        #: Why each tensor that is quantized, or was to be rounded, stays dense.
        self.reasons: dict[str, str] = {}
        #: Those of them that are quantized, and their places.
        self.widened: dict[str, Place] = {}
        self.loaders: dict[Layer, Loader] = {}
        self.companions = defaultdict(list)
        for companion, owner in self.checkpoint.companions.items():
            self.companions[owner].append(companion)

    def replace_modules(self) -> None:
        by_module: dict[str, dict[str, tuple[str, Place]]] = defaultdict(dict)
        self._refuse_skipped()
        for name in self.checkpoint:
            is_dense = self.checkpoint.is_dense(name)
            if (is_dense and not self.format) or not (place := self.places.find(name)):
                continue
            path, _, parameter = place.parameter.rpartition(".")
            module = self.model.get_submodule(path)
            is_skipped = any(re.search(rf"(^|\.){re.escape(it)}($|\.)", path) for it in self.skip)
            obstacle = place.obstacle or _find_obstacle(module, parameter)
            # Routers and embeddings are small or seldom read, and lose most by rounding.
            is_for_rounding = isinstance(module, torch.nn.Linear | Conv1D) or parameter != "weight"
            if is_dense and (is_skipped or path in self.unrounded or not is_for_rounding):
                continue
            if is_dense and not obstacle:
                obstacle = self._try_rounder(
                    self.checkpoint.layers[name]["shape"][-1], self._get_dtype(name)
                )[1]
            if obstacle or is_skipped:
                self._leave(name, place, obstacle)
            else:
                by_module[path][place.half or parameter] = name, place
        for path, parts in by_module.items():
            self._replace(path, parts)
        self._tie_head()

    def _refuse_skipped(self) -> None:
        for name, reason in self.checkpoint.skipped.items():
            is_plain = self.checkpoint.tensors[name]["type"] in ("f32", "f16", "bf16")
            # What is stored as the model has it, such as a convolution, is no concern of ours.
            others = [it for it in self.companions[name] if not it.endswith("bias")]
            if (others or not is_plain) and self.places.find(name):
                raise ValueError(f"cannot load '{name}': {reason}")

    def _leave(self, name: str, place: Place, obstacle: str) -> None:
        if obstacle:
            self.reasons[name] = obstacle
        if not self.checkpoint.is_dense(name):
            self.widened[name] = place

    def _get_dtype(self, name: str) -> torch.dtype:
        return self.checkpoint.read(name, "meta").dtype

    def _try_rounder(self, depth: int, dtype: torch.dtype) -> tuple[Any, str]:
        text = write_rounder(str(self.format), depth, dtype)
        try:
            return _kernels.get_function(text, _devices.get_target()), ""
        except CompileError as error:
            cause = error.diagnostics[0].message if error.diagnostics else error
            return None, f"it cannot be rounded to {self.format} ({cause})"

    def _round(self, name: str, device: torch.device) -> Layer:
        entry = self.checkpoint.layers[name]
        shape, kind = entry["shape"], Linear if len(entry["shape"]) == 2 else Experts
        bias = self.checkpoint.read(entry["bias"], device) if "bias" in entry else None
        if device.type != "meta":
            return kind.from_dense(self.checkpoint.read_dense(name, device), str(self.format), bias)
        # Its bytes count when layers are spread over cards.
        signature = self._try_rounder(shape[-1], self._get_dtype(name))[0].signature
        sizes = dict.fromkeys(signature.size_names, torch.Size(shape[:-1]).numel())
        planes = {it.name: allocate(it.get_view(sizes), device) for it in signature.results}
        return kind(
            f"!bquant.tensor<{'x'.join(map(str, shape))}, {self.format}>", planes, bias=bias
        )

    def _load(self, name: str, place: Place, device: torch.device) -> Layer:
        if self.checkpoint.is_dense(name):
            return _reorder(self._round(name, device), place)
        return _reorder(self.checkpoint.load(name, device), place)

    def _make_layer(self, name: str, place: Place, shape: Sequence[int], has_bias: bool) -> Any:
        load = functools.partial(self._load, name, place)
        layer = load(torch.device("meta"))
        if layer.shape != tuple(shape) or has_bias != (layer.bias is not None):
            raise ValueError(
                f"cannot load '{name}': it is {layer.shape} with{'out' * (layer.bias is None)} a "
                f"bias, but the model has {tuple(shape)} with{'out' * (not has_bias)} one"
            )
        # So `transformers` gives them memory on their device, but looks for no such tensors.
        layer._non_persistent_buffers_set.update(layer._buffers)
        self.loaders[layer] = load
        self.take(name)
        return layer

    def take(self, name: str, *, with_bias: bool = True) -> None:
        self.taken.add(name)
        self.taken.update(self.companions[name])
        if bias := self.checkpoint.layers[name].get("bias"):
            (self.taken.add if with_bias else self.taken.discard)(bias)

    def _replace(self, path: str, parts: dict[str, tuple[str, Place]]) -> None:
        original = self.model.get_submodule(path)
        module: torch.nn.Module
        if "weight" in parts:
            shape = original.weight.shape[:: -1 if isinstance(original, Conv1D) else 1]
            has_bias = getattr(original, "bias", None) is not None
            module = layer = self._make_layer(*parts["weight"], shape, has_bias)
            if isinstance(original, torch.nn.Embedding):
                scale = getattr(original, "scalar_embed_scale", None)
                module = Embedding(layer, self.dtype, scale)
        elif parts.keys() in ({"gate_up_proj", "down_proj"}, {"gate_proj", "up_proj", "down_proj"}):
            stacks = {}
            for role, (name, place) in parts.items():
                whole = self.places.parameters[place.parameter]
                count, rows, depth = (whole.mT if original.is_transposed else whole).shape
                shape = count, rows // (2 if place.half else 1), depth
                stacks[role] = self._make_layer(name, place, shape, original.has_bias)
            module = Mixture(original, stacks)
        else:
            for name, place in parts.values():
                self._leave(name, place, "the other matrices of its experts stay dense")
            return
        self.model.set_submodule(path, module)
        # A model may initialize a child's weights through its parent.
        parent = self.model.get_submodule(path.rpartition(".")[0])
        if not (parent._parameters or parent._buffers or parent is self.model):
            parent._is_hf_initialized = True

    def _tie_head(self) -> None:
        """Ties that join a layer of ours are made here, and forgotten by `transformers`."""
        for target, source in list(self.model.all_tied_weights_keys.items()):
            paths = [key.rpartition(".")[0] for key in (target, source)]
            own, other = map(self.model.get_submodule, paths)
            if not any(isinstance(it, Embedding | Layer) for it in (own, other)):
                continue
            if isinstance(other, Embedding) and not isinstance(own, Embedding | Layer):
                if getattr(own, "bias", None) is not None:
                    raise ValueError(f"cannot load '{source}': the head that shares it has a bias")
                self.model.set_submodule(
                    paths[0], other if isinstance(own, torch.nn.Embedding) else other.table
                )
            del self.model.all_tied_weights_keys[target]
            self.model._tied_weights_keys = dict(self.model.all_tied_weights_keys)

    def load_layers(self) -> None:
        for layer, load in self.loaders.items():
            loaded = load(layer.get_operands()[0].device)
            # The module itself stays, since it may have hooks by now.
            for field in ("type", "description", "plane_names", "_buffers"):
                setattr(layer, field, getattr(loaded, field))
            layer._non_persistent_buffers_set.clear()

    def load_widened(self, dense: torch.Tensor, name: str) -> None:
        layer = self.checkpoint.load(name, dense.device)
        weights = layer.dequantize(dtype=dense.dtype)
        module = self.model.get_submodule(self.widened[name].parameter.rpartition(".")[0])
        dense.detach().copy_(weights.T if isinstance(module, Conv1D) else weights)
