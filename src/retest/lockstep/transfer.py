"""Copies from the host to the device that trains."""

import torch
from torch import Tensor

from retest.lockstep.environment import Array

# Where processes share a GPU, a copy of over 64 KB, even from pinned memory, costs one more turn of waiting.
PIECE_BYTES = 48 * 2**10


def upload(target: Tensor, source: Tensor | Array) -> None:
    """Overwrite a contiguous `target` without waiting for the device."""
    tensor = torch.as_tensor(source)
    if tensor.nbytes <= PIECE_BYTES:
        target.copy_(tensor, non_blocking=True)
        return
    size = PIECE_BYTES // tensor.itemsize
    places, pieces = torch.split(target.view(-1), size), torch.split(tensor.flatten(), size)
    for place, piece in zip(places, pieces, strict=True):
        place.copy_(piece, non_blocking=True)
