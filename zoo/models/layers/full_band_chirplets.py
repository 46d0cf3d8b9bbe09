"""The layers that `chirp` folders saved with release 0.1 name. They must keep computing what they did.

Their network works on the whole band, in patches of `HOP` samples by one of `BANDS` bands.
"""

from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from .chirplets import Scale, windowed_chirps
from .frames import Float32Layer, Tensor, regroup

HOP, BANDS = 64, 32
_BLOCKS = 5  # of `HOP` samples in a frame
_TAPS = _BLOCKS * HOP // BANDS


class _FullBank:
    """Signals are (batch, samples, 2). Coefficients are (I and Q, BANDS, batch x frames, atoms)."""

    def __init__(self, scales: Sequence[Scale]) -> None:
        atoms = np.concatenate([windowed_chirps(scale, HOP, _BLOCKS * HOP) for scale in scales])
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


_SCALES = (
    Scale(320, 1, 8, 15, 7.5e-5),
    Scale(160, 2, 4, 9, 3e-4),
    Scale(80, 4, 2, 5, 1.2e-3),
    Scale(32, 8, 1, 3, 6e-3),
)
_BANK, _TIGHT = _FullBank(_SCALES), _FullBank([Scale(128, 2, 4)])
_REDUNDANCY = 4  # of `_TIGHT`
_STEADY = slice(56, 64)  # the longest atoms that do not sweep
# With these, weights that sum to 1 on the atoms along a ridge rebuild it at about its own height.
_RIDGE_GAIN = np.concatenate([np.full(s.times * s.tones * s.rates, 1.5 * HOP / s.length) for s in _SCALES])
_FLOOR_REACH = 7  # frames
_KNEE = 6  # an atom's power counts linearly up to this many floors, and by its logarithm above
_LATER_STEP = 1.3  # the most that a pass after the first adds, as a multiple of its atoms
_TINY = 1e-30
_registered = keras.saving.register_keras_serializable("denoisezoo")


def _to_plane(x: Tensor, batch: Tensor) -> Tensor:
    """(BANDS, batch x frames, channels) to (batch, BANDS, frames, channels)."""
    return ops.transpose(ops.reshape(x, (BANDS, batch, -1, x.shape[-1])), (1, 0, 2, 3))


def _to_rows(x: Tensor) -> Tensor:
    return ops.reshape(ops.transpose(x, (1, 0, 2, 3)), (x.shape[1], -1, x.shape[-1]))


def _smoothed(x: Tensor) -> Tensor:
    """A weighted sum over neighbouring frames of (batch, bands, frames, channels)."""
    kernel = np.hanning(2 * _FLOOR_REACH + 5)[2:-2, None, None] * np.eye(x.shape[-1]) / _FLOOR_REACH
    return ops.conv(x, kernel[None].astype("float32"), padding="same")


def _power(coefficients: Tensor) -> Tensor:
    return ops.sum(coefficients * coefficients, axis=0)


def _floor(power: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
    """The logarithm of each patch's noise floor, and of the lasting spectrum that it is the mean of.

    A mean of logarithms, so ridges and spikes count for little. It stops 70 dB below the frame's power.
    """
    plane = _to_plane(ops.stop_gradient(power), ops.shape(shares)[0])
    logs = ops.log(plane + 1e-7 * ops.mean(plane, axis=(1, 3), keepdims=True) + _TINY)
    weight = shares[..., 1:2] * shares[..., 1:2] + 1e-4 * shares[..., :1] + 1e-9
    spectrum = _smoothed(logs * weight) / _smoothed(weight)
    return ops.mean(spectrum, axis=3, keepdims=True), spectrum


def _above(power: Tensor, floor: Tensor) -> Tensor:
    knee = _to_rows(floor) + float(np.log(_KNEE))
    return ops.log(power + ops.exp(knee)) - knee


@_registered
class MeasureChirplets(Float32Layer):
    """A residual's coefficients, their powers above the floor, the floor, and what else the network sees."""

    def call(self, residual: Tensor, shares: Tensor, earlier: Tensor = None) -> tuple[Tensor, ...]:
        coefficients = _BANK.analyse(residual)
        power = _power(coefficients)
        floor, spectrum = _floor(power[..., _STEADY], shares)
        reference = ops.mean(floor, axis=1, keepdims=True) if earlier is None else earlier
        # The floor's slopes, finely where they are small and coarsely where they are not.
        wrapped = ops.concatenate([floor[:, -1:], floor, floor[:, :1]], axis=1)
        others = (spectrum, reference, wrapped[:, 2:], wrapped[:, :-2])
        slopes = ops.concatenate([other - floor for other in others], axis=3)
        setting = [ops.tanh(slopes / 2), ops.tanh(slopes[..., -3:] / 8), shares * ops.ones_like(floor)]
        return coefficients, _above(power, floor), floor, ops.concatenate(setting, axis=3)


def _best_step(coefficients: Tensor, weights: Tensor, inside: Tensor) -> Tensor:
    """The factor by which each patch's weighted atoms best fit the signal, given that patches overlap."""
    trial = _BANK.analyse(_BANK.synthesise(coefficients * weights, ops.shape(inside)[0]) * inside)

    def with_neighbours(x: Tensor) -> Tensor:
        return x + 0.3 * (ops.concatenate([x[1:], x[:1]], axis=0) + ops.concatenate([x[-1:], x[:-1]], axis=0))

    weighted = trial * weights
    overlap, energy = (
        with_neighbours(ops.sum(ops.sum(weighted * x, axis=3, keepdims=True), axis=0))
        for x in (coefficients, trial)
    )
    return ops.clip(overlap / (energy + _TINY), 0.0, 4.0)


@_registered
class AddChirplets(Float32Layer):
    """The sum of the chosen atoms, and the scores that chose them.

    A softmax divides each patch among its atoms, and `trust` says how much of their sum is signal. The first
    pass fits that sum's height by least squares. A later one leans towards the atoms of the pass before.
    """

    def build(self, coefficients_shape: tuple[int | None, ...]) -> None:
        self.sharpness = self.add_weight(shape=(_BANK.atoms,), initializer="ones", name="sharpness")

    def call(
        self,
        coefficients: Tensor,
        heights: Tensor,
        logits: Tensor,
        trust: Tensor,
        inside: Tensor,
        earlier: Tensor = None,
    ) -> tuple[Tensor, Tensor]:
        scores = logits + heights * (4 * self.sharpness)
        choice = ops.softmax(scores if earlier is None else scores + 0.3 * earlier)
        # Before any training, trust passes a half where the atoms stand higher than noise alone makes them.
        trust = ops.sigmoid(2 * trust + 3 * ops.sum(choice * heights, axis=2, keepdims=True) - 3.5)
        weights = choice * _RIDGE_GAIN.astype("float32")
        if earlier is None:
            fixed = ops.stop_gradient(trust)
            step = fixed * ops.stop_gradient(
                _best_step(coefficients, ops.stop_gradient(weights) * fixed, inside)
            )
        else:
            step = _LATER_STEP
        return _BANK.synthesise(
            coefficients * (weights * (trust * step)), ops.shape(inside)[0]
        ) * inside, scores


@_registered
class MeasureCells(Float32Layer):
    """The invertible transforms of estimate and residual, and their powers and agreement above the floor."""

    def call(self, estimate: Tensor, residual: Tensor, floor: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        kept, left = _TIGHT.analyse(estimate), _TIGHT.analyse(residual)
        powers = [_power(kept), _power(left)]
        agreement = ops.sum(kept * left, axis=0) / (powers[0] + powers[1] + ops.exp(_to_rows(floor)))
        return (
            kept,
            left,
            ops.concatenate([_above(ops.concatenate(powers, axis=2), floor), 4 * agreement], axis=2),
        )


@_registered
class ChirpBackEnd(Float32Layer):
    """Each cell is a blend of the input and the rescaled estimate. Restores the offset and the length."""

    def call(
        self, signal: Tensor, kept: Tensor, left: Tensor, logits: Tensor, offset: Tensor, shares: Tensor
    ) -> Tensor:
        passed, gain = ops.split(logits, 2, axis=2)
        # A few dozen samples are too few to tell signal from noise, so they come back as they are.
        samples = _smoothed(shares[..., :1]) * (HOP * _FLOOR_REACH)
        too_few = _to_rows(ops.clip((64 - samples) / 32, 0.0, 1.0))
        passed, gain = ops.sigmoid(passed + (16 * too_few - 3.0)), 2 * ops.sigmoid(gain)
        cells = passed * left + (passed + (1 - passed) * gain) * kept
        clean = _TIGHT.synthesise(cells / _REDUNDANCY, ops.shape(signal)[0]) + offset
        # A real signal stays real, which also averages the estimates from its two mirror images.
        has_q = ops.cast(_smoothed(shares[..., 2:]) > 1e-6, "float32")
        i, q = ops.split(clean, 2, axis=2)
        q = regroup(regroup(q, HOP) * regroup(has_q, 1), 1)
        return ops.concatenate([i, q], axis=2)[:, HOP : HOP + ops.shape(signal)[1]]

    def compute_output_shape(self, signal_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return signal_shape


@_registered
class PatchPlane(Float32Layer):
    """Rows of patches as the plane that convolutions take."""

    def call(self, rows: Tensor, shares: Tensor) -> Tensor:
        return _to_plane(rows, ops.shape(shares)[0])


@_registered
class PatchRows(Float32Layer):
    """Undoes `PatchPlane`."""

    def call(self, plane: Tensor) -> Tensor:
        return _to_rows(plane)


@_registered
class WrapBands(Float32Layer):
    """Pads the plane for a 3x3 convolution: round the circle in frequency, and with zeros in time."""

    def call(self, x: Tensor) -> Tensor:
        first, _, last = ops.split(x, [1, x.shape[1] - 1], axis=1)
        return ops.pad(ops.concatenate([last, x, first], axis=1), [[0, 0], [0, 0], [1, 1], [0, 0]])


@_registered
class SplitPatches(Float32Layer):
    """Trades channels for twice the bands and twice the frames."""

    def call(self, x: Tensor) -> Tensor:
        batch, bands, width = ops.shape(x)[0], x.shape[1], x.shape[-1] // 4
        halves = ops.transpose(ops.reshape(x, (batch * bands, -1, 2, 2 * width)), (0, 2, 1, 3))
        return ops.reshape(halves, (batch, 2 * bands, -1, width))


@_registered
class BandMean(Float32Layer):
    """What all bands have in common, such as whether the noise is white."""

    def call(self, x: Tensor) -> Tensor:
        return ops.mean(x, axis=1, keepdims=True)
