"""Reshapes between samples and frames that hold at any batch size and length, and export everywhere."""

from typing import Any, TypeAlias

from keras import ops

Tensor: TypeAlias = Any


def regroup(x: Tensor, channels: int) -> Tensor:
    """The values of (batch, time, any) as (batch, new time, channels): frames to samples, or back."""
    return ops.reshape(x, (ops.shape(x)[0], -1, channels))


def pad_to_multiple(x: Tensor, multiple: int) -> Tensor:
    """Zeros after the end of (batch, time, channels), up to a whole number of `multiple` steps."""
    length = ops.shape(x)[1]
    return ops.pad(x, [[0, 0], [0, (multiple - length % multiple) % multiple], [0, 0]])
