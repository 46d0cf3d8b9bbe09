"""Banks of chirplets, and their adjoints, as two small matrix products: an inverse FFT would not export.

The time-frequency plane is cut into patches of `HOP` samples by one of `BANDS` bands. Every patch has the
same atoms, so the bank is a polyphase filter bank with one prototype an atom.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from keras import ops

from .frames import Tensor

HOP, BANDS = 64, 32
_BLOCKS = 5  # of `HOP` samples in a frame
_TAPS = _BLOCKS * HOP // BANDS


class Scale(NamedTuple):
    """Hann windows of one length, at `times` by `tones` places in a patch, and `rates` chirp rates."""

    length: int
    times: int
    tones: int
    rates: int = 1
    rate_step: float = 0.0  # in cycles per sample squared


def _centred(count: int) -> np.ndarray:
    return np.arange(count) - (count - 1) / 2


def _windowed_chirps(scale: Scale) -> np.ndarray:
    """(rates x times x tones, frame), each of unit energy."""
    rate, time, tone, lag = np.ix_(
        _centred(scale.rates) * scale.rate_step,
        _centred(scale.times) * HOP / scale.times,
        _centred(scale.tones) / scale.tones / BANDS,
        _centred(_BLOCKS * HOP),
    )
    lag = lag - time
    window = np.cos(np.pi * np.clip(lag / scale.length, -0.5, 0.5)) ** 2 / np.sqrt(3 * scale.length / 8)
    return (window * np.exp(2j * np.pi * lag * (tone + rate * lag / 2))).reshape(-1, _BLOCKS * HOP)


class Chirplets:
    """Signals are (batch, samples, 2). Coefficients are (I and Q, BANDS, batch x frames, atoms)."""

    def __init__(self, scales: Sequence[Scale]) -> None:
        atoms = np.concatenate([_windowed_chirps(scale) for scale in scales])
        self.atoms = len(atoms)
        by_phase = atoms.reshape(-1, _TAPS, BANDS).T
        self._prototypes = np.concatenate([by_phase.real, by_phase.imag], axis=1).astype("float32")
        dft = np.exp(-2j * np.pi * np.outer(np.arange(BANDS), np.arange(BANDS)) / BANDS)
        rows = [np.stack([dft.real, -dft.imag], -1), np.stack([dft.imag, dft.real], -1)]
        self._dft = np.reshape(rows, (2 * BANDS, 2 * BANDS)).astype("float32")

    def analyse(self, signal: Tensor) -> Tensor:
        blocks = ops.reshape(signal, (ops.shape(signal)[0], -1, 2 * HOP))
        count = ops.shape(blocks)[1]
        padded = ops.pad(blocks, [[0, 0], [_BLOCKS // 2, _BLOCKS // 2], [0, 0]])
        frames = ops.concatenate([padded[:, i : i + count] for i in range(_BLOCKS)], axis=2)
        phases = ops.transpose(ops.reshape(frames, (-1, _TAPS, BANDS, 2)), (2, 0, 3, 1))
        phases = ops.reshape(phases, (BANDS, -1, 2 * _TAPS))
        real, imaginary = ops.split(phases, 2, axis=2)
        # The rows that give the real parts, then those that give the imaginary parts.
        rows = ops.concatenate([phases, ops.concatenate([imaginary, -real], axis=2)], axis=1)
        filtered = ops.reshape(ops.matmul(rows, self._prototypes), (2 * BANDS, -1))
        return ops.reshape(ops.matmul(self._dft, filtered), (2, BANDS, -1, self.atoms))

    def synthesise(self, coefficients: Tensor, batch: Tensor) -> Tensor:
        """The adjoint of `analyse`: the sum of the atoms, each times its coefficient."""
        filtered = ops.matmul(self._dft.T, ops.reshape(coefficients, (2 * BANDS, -1)))
        rows = ops.matmul(ops.reshape(filtered, (BANDS, -1, self.atoms)), self._prototypes.transpose(0, 2, 1))
        straight, crossed = ops.split(rows, 2, axis=1)
        imaginary, real = ops.split(crossed, 2, axis=2)
        phases = ops.reshape(straight + ops.concatenate([-real, imaginary], axis=2), (BANDS, -1, 2, _TAPS))
        frames = ops.reshape(ops.transpose(phases, (1, 3, 0, 2)), (batch, -1, _BLOCKS * 2 * HOP))
        parts = ops.split(frames, _BLOCKS, axis=2)
        placed = [ops.pad(part, [[0, 0], [i, _BLOCKS - 1 - i], [0, 0]]) for i, part in enumerate(parts)]
        total = sum(placed[1:], placed[0])[:, _BLOCKS // 2 : -(_BLOCKS // 2)]
        return ops.reshape(total, (batch, -1, 2))
