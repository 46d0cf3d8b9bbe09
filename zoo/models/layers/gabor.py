"""The Gabor transform of I/Q samples and its inverse, as fixed matrices: an inverse FFT would not export."""

from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from .frames import Float32Layer, Tensor

TAPS, BINS = 41, 128
REGION_DB = 20
_OFFSETS = np.arange(TAPS) - TAPS // 2
_GAUSSIAN = np.exp(-0.5 * (_OFFSETS / (TAPS / 6)) ** 2)
WINDOW = _GAUSSIAN / np.linalg.norm(_GAUSSIAN)  # of unit energy, so white noise keeps its power


def as_channels(signal: NDArray[Any]) -> NDArray[np.float32]:
    """Complex values as a last axis of I and Q."""
    return np.stack([signal.real, signal.imag], axis=-1).astype(np.float32)


def as_complex(channels: Tensor) -> NDArray[np.complex64]:
    return np.ascontiguousarray(channels, np.float32).view(np.complex64)[..., 0]


def _atoms() -> NDArray[np.float32]:
    """(taps, I and Q, bins x real and imaginary)."""
    atoms = WINDOW[:, None] * np.exp(-2j * np.pi * np.outer(_OFFSETS, np.arange(BINS)) / BINS)
    return as_channels(np.stack([atoms, 1j * atoms], axis=1)).reshape(TAPS, 2, 2 * BINS)


@keras.saving.register_keras_serializable("denoisezoo")
class GaborTransform(Float32Layer):
    """(batch, samples, 2) to (batch, samples, 128, 2): a frame at each sample, with phase from its centre.

    Bin k is at k/128 of the sample rate, so the upper half also stands for the negative frequencies.
    """

    def call(self, signal: Tensor) -> Tensor:
        frames = ops.conv(signal, ops.convert_to_tensor(_atoms()), padding="same")
        return ops.reshape(frames, (-1, ops.shape(signal)[1], BINS, 2))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape[:2], BINS, 2)


@keras.saving.register_keras_serializable("denoisezoo")
class InverseGaborTransform(Float32Layer):
    """(batch, samples, 128, 2) to the (batch, samples, 2) whose transform is nearest, up to both ends."""

    def call(self, coefficients: Tensor) -> Tensor:
        samples = ops.shape(coefficients)[1]
        synthesis = ops.convert_to_tensor(_atoms().reshape(2 * TAPS, -1).T / BINS)
        frames = ops.reshape(ops.reshape(coefficients, (-1, 2 * BINS)) @ synthesis, (-1, samples, TAPS, 2))
        # Overlap-add: rows that are read back one sample shorter each start one sample later.
        rows = ops.pad(ops.transpose(frames, (0, 2, 1, 3)), [[0, 0], [0, 0], [0, TAPS], [0, 0]])
        span = samples + TAPS - 1
        joined = ops.reshape(rows, (-1, TAPS * (span + 1), 2))[:, : TAPS * span]
        total = ops.sum(ops.reshape(joined, (-1, TAPS, span, 2)), axis=1)[:, TAPS // 2 : -(TAPS // 2)]
        energy = ops.convert_to_tensor(WINDOW[:, None, None] ** 2, "float32")
        return total / ops.conv(ops.ones((1, samples, 1)), energy, padding="same")

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape[:2], 2)


def power(coefficients: Tensor) -> Tensor:
    """(batch, samples, bins, 2) to (batch, samples, bins, 1)."""
    real, imaginary = ops.split(ops.square(coefficients), 2, axis=-1)
    return real + imaginary


def signal_region(coefficients: Tensor) -> Tensor:
    """1 where a clean signal's transform is within 20 dB of its peak, and 0 elsewhere. Silence has none."""
    level = power(coefficients)
    return ops.cast(
        level > ops.max(level, axis=(1, 2, 3), keepdims=True) * 10 ** (-REGION_DB / 10), "float32"
    )
