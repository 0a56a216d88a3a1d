"""What the device at hand does well."""

import torch

from ..errors import InputError


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else the accelerator if there is one."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name is None:
        return accelerator or torch.device("cpu")
    available = ["cpu", *([accelerator.type] if accelerator else [])]
    if name.partition(":")[0] not in available:
        raise InputError(f"The device {name!r} is not available here. Choose from: {', '.join(available)}.")
    return torch.device(name)


def has_native_bf16(device_type: str) -> bool:
    """Emulated bf16 is slower than fp32, so it does not count."""
    if device_type == "cuda":
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return device_type == "cpu" and any(capabilities.get(name, False) for name in ("avx512_bf16", "amx_bf16"))
