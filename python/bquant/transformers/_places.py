"""Which parameter of a model each tensor of a checkpoint stands for."""

import copy
import re
from typing import Any, NamedTuple

import gguf
import numpy as np
import torch
from transformers import core_model_loading as loading
from transformers import modeling_gguf_pytorch_utils as legacy
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.integrations.gguf import gguf_conversion_mapping as conversions
from transformers.integrations.gguf.reader import read_gguf_metadata

from ..torch import Checkpoint


class Place(NamedTuple):
    parameter: str
    #: "gate_proj" or "up_proj", for one half of the experts' `gate_up_proj`.
    half: str = ""
    #: The stored row of each of the parameter's, and the input that each stored column meets.
    rows: torch.Tensor | None = None
    columns: torch.Tensor | None = None
    #: Why the weights cannot be used as they are stored.
    obstacle: str = ""


class Places:
    """Follows the renamings and conversions that `transformers` would apply."""

    def __init__(self, model: Any, checkpoint: Checkpoint, transforms: list[Any]) -> None:
        self.model, self.checkpoint, self.transforms = model, checkpoint, transforms
        self.parameters = model.state_dict()
        # A transform remembers that it was used.
        own = copy.deepcopy(transforms)
        self.renamings = [it for it in own if isinstance(it, loading.WeightRenaming)]
        self.converters = [it for it in own if isinstance(it, loading.WeightConverter)]

    def find(self, name: str) -> Place | None:
        # The codes are "q_proj.qweight", "gate_up_proj_blocks" and the like.
        name = name.replace(".*.", ".0.")
        keys = [name, f"{name.rpartition('.')[0]}.weight", re.sub(r"[._]blocks$", "", name)]
        for key in keys:
            prefix = self.model.base_model_prefix
            parameter, pattern = loading.rename_source_key(
                key, self.renamings, self.converters, prefix, self.parameters
            )
            if parameter in self.parameters:
                return self._convert(Place(parameter), pattern)
        return None

    def _convert(self, place: Place, pattern: str | None) -> Place:
        if pattern is None:
            return place
        converter = next(it for it in self.converters if pattern in it.source_patterns)
        sources, shape = converter.source_patterns, self.parameters[place.parameter].shape
        for step in converter.operations:
            is_gated = place.parameter.endswith(".gate_up_proj") and len(sources) == 2
            if isinstance(step, loading.Concatenate) and is_gated and step.dim == 1:
                place = place._replace(half=["gate_proj", "up_proj"][sources.index(pattern)])
            elif isinstance(step, conversions.PermuteRows) and len(shape) == 2:
                rows = step.convert({"": torch.arange(shape[0], device="cpu")}, [""], [""])[""]
                place = place._replace(rows=rows)
            elif isinstance(step, conversions.PermuteInputFeatures):
                place = place._replace(columns=step.input_permutation)
            elif not isinstance(step, loading.MergeModulelist):
                return place._replace(obstacle=f"it must go through {type(step).__name__}")
        return place

    def read_rest(self, names: list[str]) -> dict[str, torch.Tensor]:
        """Tensors of a GGUF file, as dense ones under the names that `transforms` expect."""
        return {name: torch.from_numpy(self._dequantize(name)) for name in names}

    def _dequantize(self, name: str) -> Any:
        stored, format = self.checkpoint.read(name), self.checkpoint.tensors[name]["type"]
        if stored.dtype != torch.uint8:
            return stored.float().numpy()
        kind = gguf.GGMLQuantizationType[format.removeprefix("gguf_").upper()]
        return gguf.dequantize(stored.numpy(), kind)


class ProcessedPlaces(Places):
    """For the GGUF architectures that `transformers` loads through a `TensorProcessor`."""

    def __init__(self, model: Any, checkpoint: Checkpoint, architecture: str) -> None:
        super().__init__(model, checkpoint, [])
        kind = legacy.TENSOR_PROCESSORS.get(architecture, legacy.TensorProcessor)
        self.processor = kind(config=model.config.to_dict())
        self.names: dict[str, str] = legacy.get_gguf_hf_weights_map(model, self.processor)

    def find(self, name: str) -> Place | None:
        if stack := re.fullmatch(r"blk\.(\d+)\.ffn_(gate|up|down|gate_up)_exps\.weight", name):
            block, role = stack.groups()
            own = "down" if role == "down" else "gate_up"
            pattern = re.compile(rf".*\.{block}\..*\.{own}_proj")
            parameter = next(filter(pattern.fullmatch, self.parameters), None)
            return Place(parameter, f"{role}_proj" * (role != own)) if parameter else None
        if name not in self.names:
            return None
        place, shape = Place(self.names[name]), self.checkpoint.tensors[name]["shape"]
        if len(shape) != 2:
            return place._replace(obstacle="it is no matrix")
        # What the processor does to the numbers of the rows, it would do to the rows.
        numbers = np.broadcast_to(np.arange(shape[0], dtype=np.int32)[:, None], shape)
        moved = self.processor.process(numbers, name, parsed_parameters={"tensors": {}}).weights
        if moved is numbers:
            return place
        moved = moved if moved.shape == numbers.shape and moved[0, 0] == moved[0, -1] else moved.T
        if moved.shape != numbers.shape or (moved != moved[:, :1]).any():
            return place._replace(obstacle="its elements must be rearranged")
        return place._replace(rows=torch.from_numpy(moved[:, 0].copy()))

    def read_rest(self, names: list[str]) -> dict[str, torch.Tensor]:
        tensors: dict[str, torch.Tensor] = {}
        for name in names:
            weights, processed, _ = self.processor.process(
                self._dequantize(name),
                name,
                tensor_key_mapping=self.names,
                parsed_parameters={"tensors": tensors},
            )
            if processed in self.names:
                tensors[self.names[processed]] = torch.from_numpy(np.copy(weights))
        return tensors


def get_places(model: Any, checkpoint: Checkpoint, gguf_file: str | None) -> Places:
    if gguf_file is None:
        return Places(model, checkpoint, get_model_conversion_mapping(model))
    architecture = read_gguf_metadata(gguf_file)[0]["general.architecture"]
    if architecture in conversions.GGUF_ARCHS:
        return Places(model, checkpoint, conversions.GGUF_ARCHS[architecture](model.config))
    return ProcessedPlaces(model, checkpoint, architecture)
