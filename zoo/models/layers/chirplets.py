"""Banks of chirplets over the positive frequencies, as small matrix products: an FFT would not export.

The time-frequency plane is cut into patches of `HOP` samples by one of `BANDS` bands. Every patch has the
same atoms, and a few dozen real prototypes nearly span them. A polyphase filter bank gives each patch's
coordinates in those prototypes, and one matrix turns coordinates into the coefficients of all the atoms.
"""

from typing import Any, NamedTuple

import numpy as np
from keras import ops
from numpy.typing import NDArray

from .frames import Tensor, regroup

HOP, BANDS = 128, 16
FRAME = 3 * HOP
PHASES = 2 * BANDS  # a band is one over this many cycles per sample wide
_TAPS = FRAME // PHASES


class Scale(NamedTuple):
    """Hann windows of one length, at `times` by `tones` places in a patch, and `rates` chirp rates."""

    length: int
    times: int
    tones: int
    rates: int = 1
    rate_step: float = 0.0  # in cycles per sample squared

    @property
    def atoms(self) -> int:
        return self.rates * self.times * self.tones


def _centred(count: int) -> NDArray[Any]:
    return np.arange(count) - (count - 1) / 2


def windowed_chirps(scale: Scale, hop: int = HOP, frame: int = FRAME) -> NDArray[np.complex128]:
    """Returns the atoms of a patch at 0 Hz, (rates x times x tones, frame), each of unit energy."""
    rate, time, tone, lag = np.ix_(
        _centred(scale.rates) * scale.rate_step,
        _centred(scale.times) * hop / scale.times,
        _centred(scale.tones) / scale.tones / PHASES,
        _centred(frame),
    )
    lag = lag - time
    window = np.cos(np.pi * np.clip(lag / scale.length, -0.5, 0.5)) ** 2 / np.sqrt(3 * scale.length / 8)
    return (window * np.exp(2j * np.pi * lag * (tone + rate * lag / 2))).reshape(-1, frame)


def times_matrix(plane: Tensor, matrix: NDArray[Any]) -> Tensor:
    """Multiplies the channels of a plane by a constant. As a convolution, it needs no reshapes in TFLite."""
    return ops.conv(plane, ops.cast(matrix[None, None].astype("float32"), plane.dtype))


class ChirpletBank:
    """Takes signals, (batch, samples, 2), to their patches, (batch, frames, BANDS, 2 x rank), and back.

    `patches @ real` and `patches @ imaginary` are the two parts of the atoms' coefficients. The atoms are
    those given, (atoms, FRAME), as nearly as `rank` prototypes span them, and the `exact` ones to 60 dB.
    """

    def __init__(self, atoms: NDArray[np.complex128], rank: int, exact: slice = slice(0)) -> None:
        self.rank, weighted = rank, atoms.copy()
        weighted[exact] *= 30
        basis = np.linalg.eigh((weighted.conj().T @ weighted).real)[1][:, -rank:]
        mix = (atoms @ basis).T
        mix /= np.linalg.norm(mix, axis=0)
        self.real, self.imaginary = np.r_[mix.real, mix.imag], np.r_[-mix.imag, mix.real]
        # The bands are centred half a band off the DFT's bins, so every other tap changes its sign.
        by_tap = basis.reshape(_TAPS, PHASES, rank) * (-1.0) ** np.arange(_TAPS)[:, None, None]
        self._prototypes = by_tap.transpose(1, 0, 2).astype("float32")
        dft = np.exp(-2j * np.pi * np.outer(np.arange(BANDS) + 0.5, np.arange(PHASES)) / PHASES)
        rows = np.stack([np.stack([dft.real, -dft.imag], -1), np.stack([dft.imag, dft.real], -1)], 1)
        self._dft = rows.reshape(1, 2 * BANDS, 2 * PHASES).astype("float32")

    def analyse(self, signal: Tensor) -> Tensor:
        blocks = ops.pad(regroup(signal, 2 * HOP), [[0, 0], [1, 1], [0, 0]])
        frames = ops.concatenate([blocks[:, :-2], blocks[:, 1:-1], blocks[:, 2:]], axis=2)
        phases = ops.reshape(ops.transpose(ops.reshape(frames, (-1, 2 * PHASES))), (PHASES, -1, _TAPS))
        filtered = ops.reshape(ops.matmul(phases, self._prototypes), (2 * PHASES, -1, self.rank))
        patches = ops.matmul(self._dft, ops.transpose(filtered, (1, 0, 2)))
        return ops.reshape(patches, (ops.shape(signal)[0], -1, BANDS, 2 * self.rank))

    def synthesise(self, patches: Tensor, mirrors: Tensor) -> Tensor:
        """Applies the adjoint of `analyse`, and adds the negative frequencies.

        Those are the positive ones of a signal's complex conjugate, whose row in the batch `mirrors` gives.
        """
        filtered = ops.matmul(self._dft.transpose(0, 2, 1), ops.reshape(patches, (-1, 2 * BANDS, self.rank)))
        filtered = ops.reshape(ops.transpose(filtered, (1, 0, 2)), (PHASES, -1, self.rank))
        phases = ops.reshape(ops.matmul(filtered, self._prototypes.transpose(0, 2, 1)), (2 * PHASES, -1))
        frames = ops.reshape(ops.transpose(phases), (ops.shape(patches)[0], -1, 2 * FRAME))
        early, middle, late = ops.split(ops.pad(frames, [[0, 0], [1, 1], [0, 0]]), 3, axis=2)
        half = early[:, 2:] + middle[:, 1:-1] + late[:, :-2]
        conjugation = np.tile(np.array([1, -1], "float32"), HOP)
        return regroup(half + ops.take(half, mirrors, axis=0) * conjugation, 2)
