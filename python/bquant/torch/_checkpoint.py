"""A checkpoint's layers, as `quant-import` reads them."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch

from .._tools import get_command
from . import _devices, _kernels
from ._layers import Experts, Layer, Linear
from ._ops import DTYPES
from ._rounding import get_plane_name

_STORED_DTYPES = DTYPES | {"f8_e4m3": torch.float8_e4m3fn, "f8_e5m2": torch.float8_e5m2}
_DENSE_FORMATS = ("f32", "f16", "bf16")

Device: TypeAlias = torch.device | str


class Checkpoint(Mapping[str, str]):
    """The format of each layer, by the name of the tensor that holds its codes.

    `path`, `stack_experts` and `schemes` are as `quant-import` takes them.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        stack_experts: bool = False,
        schemes: Sequence[str | os.PathLike[str]] = (),
    ) -> None:
        flags = [f"--schemes={os.fspath(file)}" for file in schemes]
        flags += ["--stack-experts"] * stack_experts
        command = [*get_command("quant-import"), "--json", *flags, "--", str(Path(path).absolute())]
        finished = subprocess.run(command, capture_output=True, check=False)
        if finished.returncode != 0:
            raise ValueError(finished.stderr.decode(errors="replace").strip())
        manifest = json.loads(finished.stdout)
        self.path = path
        #: Why each tensor that may be weights is no layer.
        self.skipped: dict[str, str] = manifest["skipped"]
        #: As `quant-import --json` has them.
        self.tensors: dict[str, Any] = manifest["tensors"]
        self.layers: dict[str, Any] = manifest["layers"]
        self.companions: dict[str, str] = manifest["companions"]

    def _get_layer(self, name: str) -> Any:
        if name in self.skipped:
            raise KeyError(f"cannot import '{name}': {self.skipped[name]}")
        if name not in self.layers:
            raise KeyError(f"{self.path} has no layer '{name}'")
        return self.layers[name]

    def __getitem__(self, name: str) -> str:
        return self._get_layer(name)["format"]

    def __iter__(self) -> Iterator[str]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)

    def is_dense(self, name: str) -> bool:
        return self[name] in _DENSE_FORMATS and "weight_scale" not in self.layers[name]

    def read(self, name: str, device: Device = "cpu") -> torch.Tensor:
        """A copy of any tensor. One of a type that PyTorch lacks has bytes as its last size."""
        entry = self.tensors[name]
        pieces = entry["pieces"]
        data = torch.empty(len(pieces), pieces[0]["bytes"], dtype=torch.uint8, device=device)
        for own, piece in zip(data, pieces, strict=True):
            if not data.is_meta and piece["bytes"]:
                stored = np.memmap(piece["file"], np.uint8, "c", piece["offset"], piece["bytes"])
                own.copy_(torch.from_numpy(stored))
        if dtype := _STORED_DTYPES.get(entry["type"]):
            return data.view(-1).view(dtype).view(entry["shape"])
        return data.view(*entry["shape"][:-1], -1)

    def read_dense(self, name: str, device: Device = "cpu") -> torch.Tensor:
        """The weights of a dense layer, with K last."""
        weights = self.read(name, device)
        return weights.mT if self.layers[name]["k_major"] else weights

    def load(self, name: str, device: Device | None = None, *, sorts: bool = True) -> Any:
        """A `Linear`, or `Experts` for a stack; by default on the current CUDA device.

        There it `sorts` the columns of act-order weights, which makes them faster.
        """
        entry = self._get_layer(name)
        place = _devices.get_default_device() if device is None else torch.device(device)
        planes = {plane: self.read(tensor, place) for plane, tensor in entry["planes"]}
        spelling, others = entry["type"], {}
        if "weight_scale" in entry:
            scale = self.read(entry["weight_scale"], place)
            others["tensor_scale"] = scale.view(entry["scale_shape"])
        if "bias" in entry:
            others["bias"] = self.read(entry["bias"], place).view(entry["shape"][:-1])
        if "pre_quant_scale" in entry:
            others["pre_quant_scale"] = self.read(entry["pre_quant_scale"], place)
        if sorts and (sorting := entry.get("sorting")) and _devices.runs_kernels(place):
            function = _kernels.get_function(sorting["function"], _devices.get_target(place))
            groups = self.read(sorting["index"], place)
            *results, others["column_order"] = _kernels.call(function, [*planes.values(), groups])
            names = map(get_plane_name, function.signature.results[:-1])
            spelling, planes = sorting["type"], dict(zip(names, results, strict=True))
        kind: type[Layer] = Linear if len(entry["shape"]) == 2 else Experts
        return kind(spelling, planes, scale_divides=entry.get("scale_divides", False), **others)
