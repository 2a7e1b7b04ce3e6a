"""The device for tests of PyTorch code: the GPU, or else host memory behind the mock driver."""

import contextlib
from types import SimpleNamespace

import torch

from bquant.torch import _devices


def choose_device():
    """Returns the device, and the target to compile for."""
    if torch.cuda.is_available():
        return "cuda", _devices.get_target()
    _devices.runs_kernels = lambda device: device.type == "cpu"
    _devices.get_default_device = lambda: torch.device("cpu")
    _devices.get_target = lambda device=None: "sm_90a"
    torch.cuda.device = contextlib.nullcontext
    torch.cuda.current_stream = lambda device=None: SimpleNamespace(cuda_stream=0)
    return "cpu", "sm_90a"
