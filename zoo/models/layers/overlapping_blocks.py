"""Cuts a signal of any length into half-overlapping blocks of 128 samples, and fades them together again."""

import keras
import numpy as np
from keras import ops

from ..semantic_denoiser import BLOCK
from .frames import Float32Layer, Tensor, pad_to_multiple, regroup

HOP = BLOCK // 2
_FADE = np.sin(np.pi * (np.arange(BLOCK, dtype=np.float32)[:, None] + 0.5) / BLOCK) ** 2


@keras.saving.register_keras_serializable("denoisezoo")
class CutBlocks(Float32Layer):
    """(batch, samples, channels) to (batch x blocks, 128, channels). 128 samples or fewer make one block."""

    def call(self, signal: Tensor) -> Tensor:
        channels, missing = signal.shape[-1], ops.maximum(BLOCK - ops.shape(signal)[1], 0)
        padded = pad_to_multiple(ops.pad(signal, [[0, 0], [0, missing], [0, 0]]), HOP)
        halves = regroup(padded, HOP * channels)
        return ops.reshape(ops.concatenate([halves[:, :-1], halves[:, 1:]], axis=2), (-1, BLOCK, channels))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (None, BLOCK, input_shape[-1])


@keras.saving.register_keras_serializable("denoisezoo")
class JoinBlocks(Float32Layer):
    """Undoes `CutBlocks(signal)`, whatever channels the blocks have since been given."""

    def call(self, blocks: Tensor, signal: Tensor) -> Tensor:
        def overlapped(x: Tensor) -> Tensor:
            channels = x.shape[-1]
            rows = ops.reshape(x * _FADE, (ops.shape(signal)[0], -1, BLOCK * channels))
            first, second = ops.split(rows, 2, axis=2)
            total = ops.pad(first, [[0, 0], [0, 1], [0, 0]]) + ops.pad(second, [[0, 0], [1, 0], [0, 0]])
            return regroup(total, channels)

        return (overlapped(blocks) / overlapped(ops.ones_like(blocks[..., :1])))[:, : ops.shape(signal)[1]]

    def compute_output_shape(
        self, blocks_shape: tuple[int | None, ...], signal_shape: tuple[int | None, ...]
    ) -> tuple[int | None, ...]:
        return (*signal_shape[:2], blocks_shape[-1])
