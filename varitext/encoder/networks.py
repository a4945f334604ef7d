"""Puts a model on its devices, at the precision that was asked for."""

from collections.abc import Sequence

import numpy as np
import torch

from varitext.config.settings import PRECISIONS
from varitext.encoder import bert
from varitext.encoder.pooling import Pooler
from varitext.encoder.tokens import Windower
from varitext.errors import UserError
from varitext.models.description import Description
from varitext.models.devices import CPU
from varitext.models.lanes import Lanes, Network
from varitext.models.linear import Linear, int16
from varitext.models.linear.int8 import Int8Linear
from varitext.text.texts import Texts

CPU_BATCH_TOKENS = 1024
GPU_BATCH_TOKENS = 65_536

# Half of the 1e-3 that scores may be off by, since the probes are few.
HALF_PRECISION_ERROR = 5e-4
PROBES = (
    "The parcel arrived late, and the box was torn.",
    "The package arrived late, and the box was ripped.",
    "parcel The late, and torn the box was.",
    "Why was I charged 12.50 € twice on 3 May?",
    "Why was I billed 12.50 € twice?",
    "Das Paket kam zu spät an.",
    "包裹到得太晚了。",
    "ok",
    "!!! @someone http://example.com/a?b=1 #tag",
)
# Long sums are where float16 overflows. Integers cannot, and on a CPU these would delay every start.
LONG_PROBES = ("A slow, sad film that never earns its ending. " * 40, "A dull, sad movie that earns its ending. " * 40)


def load_windower(description: Description) -> Windower:
    if bert.supports(description):
        return Windower(bert.load_tokenizer(description), description)
    from varitext.models.pretrained import load_tokenizer

    return Windower(load_tokenizer(description.folder).backend_tokenizer, description)


def open_lanes(description: Description, windower: Windower, devices: Sequence[torch.device], precision: str) -> Lanes:
    if precision not in PRECISIONS:
        raise UserError(f"--precision is {precision!r}. It must be one of {', '.join(PRECISIONS)}.")
    if precision == "int8" and (devices[0].type != "cpu" or not bert.supports(description)):
        raise UserError(
            "--precision int8 runs on the CPU, for BERT models such as the default encoders. "
            "Leave it out, or give it with such a model and --device cpu."
        )

    def load(device: torch.device, dtype: torch.dtype = torch.float32, linear: type[Linear] = Linear) -> Network:
        backbone = _backbone(description, device, dtype, linear)
        pooler = Pooler(description, windower.unpooled, device)
        return lambda batch: pooler(backbone(batch), batch)

    exact, padded = load(CPU, linear=Int8Linear if precision == "int8" else Linear), not bert.supports(description)
    if list(devices) == [CPU]:
        if precision == "auto" and not padded and int16.pays():
            rounded = load(CPU, linear=int16.Int16Linear)
            exact = rounded if scores_agree(exact, rounded, windower, PROBES) else exact
        return Lanes([exact] * torch.get_num_threads(), CPU_BATCH_TOKENS, padded=padded)

    def probed(device: torch.device) -> Network:
        for dtype in [torch.float16] * (precision == "auto") + [torch.float32]:
            if scores_agree(exact, network := load(device, dtype), windower):
                return network
        raise RuntimeError("its scores differ from the CPU's")

    return Lanes(list(map(probed, devices)), GPU_BATCH_TOKENS, devices[0], padded)


def scores_agree(
    full: Network, half: Network, windower: Windower, probes: Sequence[str] = PROBES + LONG_PROBES
) -> bool:
    """Whether both give every pair of probes the same cosine. An overflow gives NaN, which fails too."""
    batch = windower.windows(Texts.from_list(probes)).batch
    # Each short one twice, since a view of a single window hides a fault with strides.
    batch = batch.take(np.repeat(np.arange(len(batch.lengths)), 1 + (batch.lengths < 8)))
    with torch.no_grad():
        exact, rounded = full(batch).cpu().double(), half(batch).cpu().double()
    return bool((exact @ exact.T - rounded @ rounded.T).abs().max() <= HALF_PRECISION_ERROR)


def _backbone(description: Description, device: torch.device, dtype: torch.dtype, linear: type[Linear]) -> Network:
    if bert.supports(description):
        return bert.Bert(description, device, dtype, linear)
    from varitext.encoder.automodel import AutoModel

    return AutoModel(description, device, dtype)
