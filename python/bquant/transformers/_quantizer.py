"""The quantizer that `from_pretrained` drives."""

import functools
import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import modeling_utils
from transformers.core_model_loading import WeightRenaming
from transformers.quantizers import HfQuantizer, register_quantization_config, register_quantizer
from transformers.utils.quantization_config import QuantizationConfigMixin

from ..torch import Checkpoint, _devices, _kernels
from ..torch._layers import can_share_x
from ..torch._ops import TYPE_NAMES
from ..torch._recipes import Inputs, read_recipe, write_function, write_recipe
from ._blocks import fuse_blocks
from ._modules import fuse, list_recipes
from ._places import get_places
from ._takeover import Takeover


class LayerWarning(UserWarning):
    """Some layers are dense, though they are stored quantized or were to be rounded."""


@register_quantization_config("bquant")
class BquantConfig(QuantizationConfigMixin):
    """Quantized layers stay as they are stored. Dense ones are rounded to any `format`.

    `skip` names modules that are to be dense, such as "lm_head" or "layers.0". With a `format`,
    that is by default the head. `schemes` are files as `quant-import` takes them.
    """

    def __init__(
        self,
        format: str | None = None,
        *,
        skip: Sequence[str] | None = None,
        schemes: Sequence[str | os.PathLike[str]] = (),
        quant_method: str = "bquant",
    ) -> None:
        if isinstance(skip, str) or isinstance(schemes, str | os.PathLike):
            raise TypeError("skip and schemes must be lists")
        self.quant_method, self.format = quant_method, format
        self.skip = None if skip is None else list(skip)
        self.schemes = [os.fspath(path) for path in schemes]


def _find_checkpoint(files: Sequence[str] | None) -> Path:
    if not files or not str(files[0]).endswith((".safetensors", ".gguf")):
        raise ValueError("bquant loads safetensors and GGUF files, and nothing else")
    first = Path(files[0])
    if sum(str(file).endswith(".safetensors") for file in files) < 2:
        return first
    index = first.with_name("model.safetensors.index.json")
    return index if index.exists() else first.parent


def _warn(reasons: dict[str, str]) -> None:
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        by_reason.setdefault(reason, []).append(f"'{name}'")
    for reason, names in by_reason.items():
        warnings.warn(f"left dense, as {reason}: {', '.join(names)}", LayerWarning, stacklevel=2)


def _compile_kernels(model: torch.nn.Module, dtype: torch.dtype) -> None:
    """All at once, which the first call would do one by one."""
    jobs, element = [], TYPE_NAMES[dtype]
    for kind, layers in list_recipes(model):
        device = layers[0].get_operands()[0].device
        apart = [("each", [layer]) for layer in layers]
        for own, members in [(kind, layers)] if kind == "rows" or can_share_x(layers) else apart:
            recipe = read_recipe(write_recipe(own, [layer.description for layer in members]))
            text = write_function(recipe, Inputs("i64" if own == "rows" else element, element))
            if _devices.runs_kernels(device):
                jobs.append((text, _devices.get_target(device)))
    _kernels.compile_all(jobs)


@register_quantizer("bquant")
class BquantQuantizer(HfQuantizer):
    gguf_file: str | None = None
    takeover: Takeover

    def update_dtype(self, dtype: torch.dtype | None) -> torch.dtype:
        return dtype or torch.bfloat16

    def update_device_map(self, device_map: Any) -> Any:
        return {"": _devices.get_default_device()} if device_map is None else device_map

    def validate_environment(self, *args: Any, device_map: Any = None, **kwargs: Any) -> None:
        places = set(map(str, device_map.values())) if isinstance(device_map, dict) else set()
        if "disk" in places or ("cpu" in places and len(places) > 1):
            raise ValueError("bquant's layers cannot be offloaded to the CPU or a disk")

    def read_header(self, gguf_file: str) -> None:
        self.gguf_file = gguf_file

    def _process_model_before_weight_loading(self, model: Any, **kwargs: Any) -> None:
        settings = self.quantization_config
        checkpoint = Checkpoint(
            _find_checkpoint(kwargs["checkpoint_files"]),
            stack_experts=any(hasattr(module, "_apply_gate") for module in model.modules()),
            schemes=settings.schemes,
        )
        head = [n for n, m in model.named_modules() if m is model.get_output_embeddings()]
        self.takeover = takeover = Takeover(
            model,
            get_places(model, checkpoint, self.gguf_file),
            settings.format,
            settings.skip or [],
            head if settings.skip is None else [],
            model.config.dtype,
        )
        takeover.replace_modules()
        if not takeover.loaders:
            cause = next(iter(takeover.reasons.values()), "it is dense, and no format is given")
            raise ValueError(f"no layer of {checkpoint.path} can be quantized: {cause}")
        _warn(takeover.reasons)
        fuse(model)
        fuse_blocks(model)
        if self.gguf_file is None:
            self._hide_tensors(model)

    def _hide_tensors(self, model: Any) -> None:
        """Keeps `transformers` from loading, missing or reporting what we load ourselves."""
        takeover = self.takeover
        for name, place in takeover.widened.items():
            if place.obstacle or len(takeover.checkpoint.layers[name]["shape"]) != 2:
                reason = takeover.reasons.get(name, "experts cannot be made dense")
                raise ValueError(f"cannot load '{name}': {reason}")
            takeover.take(name, with_bias=False)
        missing = {f"^{re.escape(place.parameter)}$" for place in takeover.widened.values()}
        for field, patterns in [("missing", missing), ("unexpected", {f"^{_HIDDEN}"})]:
            attribute = f"_keys_to_ignore_on_load_{field}"
            setattr(model, attribute, patterns.union(getattr(model, attribute) or ()))

    def get_state_dict(self, checkpoint_file: str, model: Any) -> dict[str, torch.Tensor]:
        """For a GGUF file."""
        takeover = self.takeover
        rest = [name for name in takeover.checkpoint.tensors if name not in takeover.taken]
        return takeover.places.read_rest(rest)

    def update_weight_conversions(self, conversions: list[Any], model: Any) -> list[Any]:
        if self.gguf_file:
            return self.takeover.places.transforms
        tensors = self.takeover.checkpoint.tensors
        names = {it["tensor"] for name in self.takeover.taken for it in tensors[name]["pieces"]}
        return [_Hiding(names), *conversions]

    def _process_model_after_weight_loading(self, model: Any, **kwargs: Any) -> Any:
        self.validate_environment(device_map=getattr(model, "hf_device_map", None))
        takeover = self.takeover
        takeover.load_layers()
        for name, place in takeover.widened.items() if self.gguf_file is None else ():
            takeover.load_widened(model.get_parameter(place.parameter), name)
        del self.takeover
        model._weight_conversions = None
        _compile_kernels(model, model.config.dtype)
        return model

    def is_serializable(self, *args: Any, **kwargs: Any) -> bool:
        return False

    @property
    def is_trainable(self) -> bool:
        return False

    @property
    def is_compileable(self) -> bool:
        return True


_HIDDEN = "bquant_hides_it"


class _Hiding(WeightRenaming):
    """Gives tensors a name that no other transform and no parameter has."""

    def __init__(self, names: set[str]) -> None:
        super().__init__(_HIDDEN, _HIDDEN)
        self.names = names

    def rename_source_key(self, source_key: str) -> tuple[str, str | None]:
        return (_HIDDEN if source_key in self.names else source_key), None


def _prefer_our_config(choose: Any) -> Any:
    """`transformers` would insist on the quantizer that a checkpoint's own config names."""

    @functools.wraps(choose)
    def get_quantizer(config: Any, quantization_config: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(quantization_config, BquantConfig):
            for own in (config, config.get_text_config(decoder=True)):
                vars(own).pop("quantization_config", None)
            kwargs["gguf_file"] = None
        return choose(config, quantization_config, *args, **kwargs)

    return get_quantizer


modeling_utils.get_hf_quantizer = _prefer_our_config(modeling_utils.get_hf_quantizer)
