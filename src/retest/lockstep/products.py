"""Matrix products with one matrix per seed, each sent to the library that is fastest at it.

On a CPU, torch.bmm goes to MKL, which leaves AVX-512 unused on AMD processors. The choice below depends
on one seed's shapes alone, never on timing or on the size of the cohort, so results repeat.
"""

import numpy as np
import torch
from torch import Tensor

HAS_WIDE_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"

# Multiply-adds per seed from which oneDNN repays the cost of being called once for each seed.
LARGE_PRODUCT = 2_000_000


def layer(inputs: Tensor, weight: Tensor, bias: Tensor, activation: str | None) -> Tensor:
    """`activation(inputs @ weight + bias)`, where the activation is "ReLU", "Tanh" or None."""
    if inputs.is_cuda:
        outputs = torch.baddbmm(bias, inputs, weight)
    elif _suits_onednn(inputs, weight):
        outputs = _onednn(inputs, weight, _room_for(inputs, weight), bias, relu=activation == "ReLU")
        if activation == "ReLU":
            return outputs
    else:
        outputs = torch.from_numpy(np.matmul(inputs.numpy(), weight.numpy())).add_(bias)
    if activation is None:
        return outputs
    return outputs.relu_() if activation == "ReLU" else _tanh_(outputs)


def product(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """`left @ right`, for tensors of shape (seeds, rows, columns)."""
    out = _room_for(left, right) if out is None else out
    if left.shape[2] == 1:
        return torch.mul(left, right, out=out)
    if left.is_cuda:
        return torch.bmm(left, right, out=out)
    if _suits_onednn(left, right):
        return _onednn(left, right, out)
    np.matmul(left.numpy(), right.numpy(), out=out.numpy())
    return out


def _room_for(left: Tensor, right: Tensor) -> Tensor:
    return left.new_empty(left.shape[0], left.shape[1], right.shape[2])


def _suits_onednn(left: Tensor, right: Tensor) -> bool:
    _, rows, inner = left.shape
    return HAS_WIDE_ONEDNN and rows * inner * right.shape[2] >= LARGE_PRODUCT


def _onednn(
    left: Tensor, right: Tensor, out: Tensor, bias: Tensor | None = None, relu: bool = False
) -> Tensor:
    linear = torch.ops.mkldnn._linear_pointwise.default
    biases = [None] * len(out) if bias is None else bias[:, 0].unbind()
    for rows, matrix, offsets, result in zip(
        left.unbind(), right.mT.unbind(), biases, out.unbind(), strict=True
    ):
        result.copy_(linear(_row_major(rows), matrix, offsets, "relu" if relu else "none", [], ""))
    return out


def _row_major(matrix: Tensor) -> Tensor:
    if matrix.stride() != (1, len(matrix)):
        return matrix
    # Shuffling channels-last channels is a transpose, and torch's only vectorised one.
    rows, columns = matrix.shape
    size = rows * columns
    channels = matrix.as_strided((1, size, 1, 1), (size, 1, size, size))
    return torch.native_channel_shuffle(channels, columns).view(rows, columns)


def _tanh_(values: Tensor) -> Tensor:
    if values.is_cuda:
        return values.tanh_()
    array = values.numpy()
    np.tanh(array, out=array)  # Several times faster than torch's.
    return values
