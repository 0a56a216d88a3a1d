"""What the device at hand does well."""

import re
from functools import cache

import torch
from torch import Tensor

from ..errors import InputError

# Selection and export need fp32 weights, which Lightning's "-true" half precisions would not keep.
PRECISIONS = ("auto", "32", "32-true", "bf16", "bf16-mixed", "16", "16-mixed")


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else the accelerator if there is one."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name is None:
        return accelerator or torch.device("cpu")
    available = ["cpu", *([accelerator.type] if accelerator else [])]
    named = re.fullmatch(r"(\w+)(?::(\d+))?", name)
    if named is None or named[1] not in available:
        raise InputError(f"The device {name!r} is not available here. Choose from: {', '.join(available)}.")
    if named[2] and int(named[2]) >= (count := torch.get_device_module(named[1]).device_count()):
        raise InputError(f"The device {name!r} is not available here. Its number must be below {count}.")
    return torch.device(name)


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy that does not wait for the device, where that is safe.

    CUDA takes its own copy of the source before it returns. MPS reads the source later, when it may have been freed.
    """
    return tensor.to(device, non_blocking=device.type == "cuda")


def has_native_bf16(device_type: str) -> bool:
    """Emulated bf16 is slower than fp32, so it does not count."""
    if device_type == "cuda":
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return device_type == "cpu" and any(capabilities.get(name, False) for name in ("avx512_bf16", "amx_bf16"))


@cache
def has_onednn() -> bool:
    """On an x86 processor, for which its kernels are written."""
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get("avx2"))


def autocast_at(precision: str, device_type: str) -> torch.autocast:
    """Compute as training does under one of `PRECISIONS`."""
    is_half = has_native_bf16(device_type) if precision == "auto" else not precision.startswith("32")
    is_fp16 = precision.startswith("16") and device_type != "cpu"
    return torch.autocast(device_type, torch.float16 if is_fp16 else torch.bfloat16, enabled=is_half)
