"""Replays an off-policy update as a CUDA graph, since launching its small kernels costs more than they do."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

# Libraries set themselves up in the first calls, which must not be recorded.
WARM_UP_CALLS = 4


class Graphs:
    def __init__(self) -> None:
        self.calls = 0
        self.recorded: dict[tuple[int, ...], torch.cuda.CUDAGraph] = {}

    def run(self, update: Callable[[], None], key: tuple[int, ...]) -> None:
        """Do the work of `update`, which must launch the same kernels whenever `key` is the same."""
        self.calls += 1
        if self.calls <= WARM_UP_CALLS:
            update()
            return
        if key not in self.recorded:
            self.recorded[key] = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.recorded[key]), _WithoutItems():
                update()
        self.recorded[key].replay()

    def __reduce__(self) -> tuple[type["Graphs"], tuple[()]]:
        return Graphs, ()


class _WithoutItems(TorchFunctionMode):
    """`train` reads its losses for the log, and nothing can be read while recording."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return math.nan if func is torch.Tensor.item else func(*args, **(kwargs or {}))
