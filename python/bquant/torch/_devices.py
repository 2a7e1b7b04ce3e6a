"""What is asked of PyTorch's CUDA devices."""

from collections.abc import Sequence

import torch

from .._signature import Signature


def runs_kernels(device: torch.device) -> bool:
    return device.type == "cuda"


def get_default_device() -> torch.device:
    if not torch.cuda.is_available():
        raise RuntimeError("there is no CUDA device")
    return torch.device("cuda", torch.cuda.current_device())


def get_target(device: torch.device | None = None) -> str:
    if not torch.cuda.is_available():
        raise RuntimeError("there is no CUDA device to compile for; name a target")
    major, minor = torch.cuda.get_device_capability(device)
    return f"sm_{major}{minor}" + ("a" if major > 8 else "")


def get_common_device(signature: Signature, tensors: Sequence[torch.Tensor]) -> torch.device:
    device = tensors[0].device
    for buffer, tensor in zip(signature.arguments, tensors, strict=True):
        if not runs_kernels(tensor.device) or tensor.device != device:
            raise ValueError(
                f"{signature.name}: all arguments must be on one CUDA device, "
                f"but '{buffer.name}' is on {tensor.device}"
            )
    return device
