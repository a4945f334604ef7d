"""Which devices run the encoder."""

import re

import torch

from varitext.errors import UserError


def pick_devices(device: str) -> list[torch.device]:
    """`auto` and `cuda` take every GPU. A device that was asked for and is absent is an error."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:[0-9]+)?", device):
        raise UserError(f"--device is {device!r}. It must be auto, cpu, mps, cuda, or one card such as cuda:0.")
    if device == "cpu":
        return [torch.device("cpu")]
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    present += ["mps"] if torch.backends.mps.is_available() else []
    if device == "auto":
        return [torch.device(name) for name in present or ["cpu"]]
    if chosen := [name for name in present if device in (name, name.partition(":")[0])]:
        return [torch.device(name) for name in chosen]
    raise UserError(
        f"--device {device} was asked for, but torch {torch.__version__} finds "
        f"{'only ' + ', '.join(present) if present else 'no CUDA or MPS device'} on this machine. "
        "Check the driver and torch's build, or use --device cpu."
    )
