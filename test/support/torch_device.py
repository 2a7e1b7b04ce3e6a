"""The device for tests of PyTorch code: the GPU, or else host memory behind the mock driver."""

import contextlib
from types import SimpleNamespace

import torch

import bquant.torch


def choose_device():
    """Returns the device, and the target to compile for."""
    if torch.cuda.is_available():
        return "cuda", bquant.torch._get_current_target()
    bquant.torch._check_devices = lambda function, tensors: tensors[0].device
    torch.cuda.device = contextlib.nullcontext
    torch.cuda.current_stream = lambda device=None: SimpleNamespace(cuda_stream=0)
    return "cpu", "sm_90"
