"""The fixed steps of the `chirp` preset, around its network.

Signals are (rows, samples, 2), and planes are (rows, frames, BANDS, channels). A row stands for the positive
frequencies of a signal or of its complex conjugate: see `HalfBands`.
"""

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from .chirp_front_end import MARGIN
from .chirplets import BANDS, HOP, PHASES, ChirpletBank, Scale, times_matrix, windowed_chirps
from .frames import Float32Layer, Tensor, regroup

_TONES, _TONES_A_HOP = 10, 2  # of the longest atoms. Each next rate sweeps so many more tones in a hop.
_LONG = Scale(384, 1, _TONES, 21, _TONES_A_HOP / (_TONES * PHASES * HOP))
_SCALES = (_LONG, Scale(192, 2, 5, 11, 2.2e-4), Scale(80, 4, 2, 5, 1.2e-3), Scale(32, 8, 1, 3, 6e-3))
_STEADY = slice(_LONG.rates // 2 * _TONES, (_LONG.rates // 2 + 1) * _TONES)  # long atoms that do not sweep
_BANK = ChirpletBank(np.concatenate([windowed_chirps(scale) for scale in _SCALES]), rank=40, exact=_STEADY)
ATOMS = sum(scale.atoms for scale in _SCALES)
# With these, weights that sum to 1 on the atoms along a ridge rebuild it at about its own height.
_RIDGE_GAIN = np.concatenate([np.full(scale.atoms, 1.5 * HOP / scale.length) for scale in _SCALES])
CELLS, _REDUNDANCY = 16, 4  # of a patch in the exactly invertible transform
_TIGHT = ChirpletBank(windowed_chirps(Scale(128, 4, 4)), rank=CELLS)
_TO_CELLS = np.c_[_TIGHT.real, _TIGHT.imaginary]
_FLOOR_REACH = 4  # frames
_KNEE = 6  # an atom's power counts linearly up to this many floors, and by its logarithm above
_ALONG = {-2: 0.6, -1: 1.0, 1: 1.0, 2: 0.6}  # the weights of the frames before and after, along a sweep
_LATER_STEP = 1.3  # the most that a pass after the first adds, as a multiple of its atoms
_TINY = 1e-30
_registered = keras.saving.register_keras_serializable("denoisezoo")


def _smoothed(plane: Tensor) -> Tensor:
    """Returns a weighted sum over neighbouring frames."""
    kernel = np.hanning(2 * _FLOOR_REACH + 5)[2:-2, None, None, None] * np.eye(plane.shape[-1]) / _FLOOR_REACH
    return ops.conv(plane, kernel.astype("float32"), padding="same")


def _knee_amplitude(floor: Tensor) -> Tensor:
    return ops.exp((floor + float(np.log(_KNEE))) / 2)


@_registered
class HalfBands(Float32Layer):
    """Appends the complex conjugates to a batch, so that later layers need only the positive frequencies.

    A real signal is its own conjugate and gets no second row, which halves the work and changes no result.
    At a fixed length every signal gets one, since TFLite Micro and XLA want shapes that data cannot change.
    Returns the rows, their masks, their `shares` for each frame, and each row's mirror row.
    """

    def call(self, noisy: Tensor, inside: Tensor, shares: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        batch = ops.shape(noisy)[0]
        own, halves = ops.arange(batch, dtype="int32"), ops.reshape(shares, (batch, -1, 1, 6))
        shares, doubled = (halves[..., :3] + halves[..., 3:]) / 2, batch
        if noisy.shape[1] is None:  # up to the last complex signal
            doubled = ops.max((own + 1) * ops.cast(ops.max(shares[..., 2], axis=(1, 2)) > 0, "int32"))

        def rows(first: Tensor, second: Tensor) -> Tensor:
            return ops.concatenate([first, second])[: batch + doubled]

        inside = ops.concatenate([inside, inside], axis=2)
        return (
            rows(noisy, noisy * np.array([1, -1], "float32")),
            rows(inside, inside),
            rows(shares, shares),
            rows(own + batch * ops.cast(own < doubled, "int32"), own),
        )


@_registered
class MeasurePatches(Float32Layer):
    """Returns a residual's patches over their noise floor, the floor's logarithm, and the floor's slopes.

    The floor is a mean of logarithms, so ridges and spikes count for little. It stops 70 dB below the power
    of the frames around it.
    """

    def call(self, residual: Tensor, shares: Tensor, earlier: Tensor = None) -> tuple[Tensor, Tensor, Tensor]:
        patches = _BANK.analyse(residual)
        fixed = ops.stop_gradient(patches)
        real, imaginary = (times_matrix(fixed, part[:, _STEADY]) for part in (_BANK.real, _BANK.imaginary))
        power = ops.square(real) + ops.square(imaginary)
        least = 1e-7 * ops.mean(power, axis=(2, 3), keepdims=True) + _TINY
        weight = shares[..., 1:2] * shares[..., 1:2] + 1e-4 * shares[..., :1] + 1e-9
        spectrum = _smoothed(ops.log(power + least) * weight) / _smoothed(weight)
        # The bound keeps a huge spike's power, over the floor, within float32.
        floor = ops.maximum(ops.mean(spectrum, axis=3, keepdims=True), ops.log(least) - 12)
        reference = ops.mean(floor, axis=2, keepdims=True) if earlier is None else earlier
        # The floor's slopes, finely where they are small and coarsely where they are not.
        padded = ops.concatenate([floor[:, :, :1], floor, floor[:, :, -1:]], axis=2)
        slopes = (
            ops.concatenate(
                [spectrum, reference * ops.ones_like(floor), padded[:, :, 2:], padded[:, :, :-2]], axis=3
            )
            - floor
        )
        setting = [ops.tanh(slopes / 2), ops.tanh(slopes[..., -3:] / 8), shares * ops.ones_like(floor)]
        return patches / _knee_amplitude(floor), floor, ops.concatenate(setting, axis=3)


@_registered
class MatchChirplets(Float32Layer):
    """Returns the real and imaginary parts of every atom's coefficient, and its height above the floor."""

    def call(self, patches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        real, imaginary = times_matrix(patches, _BANK.real), times_matrix(patches, _BANK.imaginary)
        return real, imaginary, ops.log(ops.square(real) + ops.square(imaginary) + 1)


def _further_along(frames: int, drift: int) -> NDArray[np.int32]:
    """Lists, for each long atom of each band, the one that its sweep reaches so many frames later.

    The sweep is steeper than the atom's by `drift` tones a frame, and is reflected at the ends of the band.
    """
    band, rate, tone = np.ix_(np.arange(BANDS), np.arange(_LONG.rates), np.arange(_TONES))
    tones, slope = BANDS * _TONES, _TONES_A_HOP * (rate - _LONG.rates // 2) + drift
    reached = (band * _TONES + tone + frames * slope) % (2 * tones)
    is_reflected = reached >= tones
    band, tone = np.divmod(np.where(is_reflected, 2 * tones - 1 - reached, reached), _TONES)
    rate = np.where(is_reflected, _LONG.rates - 1 - rate, rate)
    return (band * _LONG.atoms + rate * _TONES + tone).ravel().astype("int32")


@_registered
class AlongSweeps(Float32Layer):
    """Returns how much higher than each long atom the atoms are that continue it, over 896 samples in all.

    A weak, long sweep keeps its height along a line, where a peak of noise does not.
    """

    def call(self, heights: Tensor) -> Tensor:
        own, reach = heights[..., : _LONG.atoms], max(_ALONG)
        # With time as the last axis, a gather copies whole rows.
        apart = ops.pad(own, [[0, 0], [reach, reach], [0, 0], [0, 0]])
        by_atom = ops.transpose(ops.reshape(apart, (-1, BANDS * _LONG.atoms)))
        by_atom = ops.pad(by_atom, [[0, 0], [reach, reach]])
        shifted = {
            frames: by_atom[:, reach + frames : frames - reach or None] * (weight / sum(_ALONG.values()))
            for frames, weight in _ALONG.items()
        }

        def mean_along(drift: int) -> Tensor:
            first, *others = (ops.take(x, _further_along(n, drift), axis=0) for n, x in shifted.items())
            return sum(others, first)

        best = ops.transpose(ops.maximum(ops.maximum(mean_along(-1), mean_along(0)), mean_along(1)))
        return ops.reshape(best, (ops.shape(heights)[0], -1, BANDS, _LONG.atoms))[:, reach:-reach] - own


@_registered
class ChooseChirplets(Float32Layer):
    """Divides each patch among its atoms by a softmax. Returns their sum as a patch, and their scores.

    `gates` set how much the atoms' heights count, and how much those `along` their sweeps. A later pass leans
    towards the `earlier` scores.
    """

    def call(
        self,
        real: Tensor,
        imaginary: Tensor,
        heights: Tensor,
        logits: Tensor,
        gates: Tensor,
        along: Tensor = None,
        earlier: Tensor = None,
    ) -> tuple[Tensor, Tensor]:
        if along is not None:
            heights += ops.pad(along * ops.sigmoid(gates[..., 1:]), [[0, 0]] * 3 + [[0, ATOMS - _LONG.atoms]])
        scores = logits + heights * (8 * ops.sigmoid(gates[..., :1]))
        choice = ops.softmax(scores if earlier is None else scores + 0.3 * earlier)
        chosen = times_matrix(real * choice, (_BANK.real * _RIDGE_GAIN).T)
        return chosen + times_matrix(imaginary * choice, (_BANK.imaginary * _RIDGE_GAIN).T), scores


def _best_step(chosen: Tensor, match: Tensor, inside: Tensor, mirrors: Tensor) -> Tensor:
    """Returns the factor by which each patch's chosen atoms best fit the signal, as patches overlap."""
    trial = _BANK.analyse(_BANK.synthesise(chosen, mirrors) * inside)
    sums = ops.concatenate([match, ops.sum(chosen * trial, axis=3, keepdims=True)], axis=3)
    with_neighbours = np.array([0.3, 1, 0.3])[None, :, None, None] * np.eye(2)
    match, energy = ops.split(ops.conv(sums, with_neighbours.astype("float32"), padding="same"), 2, axis=3)
    return ops.clip(match / (ops.relu(energy) + _TINY), 0.0, 4.0)


@_registered
class SumChirplets(Float32Layer):
    """Turns the chosen atoms into a signal. `trust` says how much of each patch's is no noise.

    The first pass also fits their height by least squares.
    """

    def call(
        self,
        chosen: Tensor,
        patches: Tensor,
        trust: Tensor,
        floor: Tensor,
        inside: Tensor,
        mirrors: Tensor,
        *,
        is_first: bool,
    ) -> Tensor:
        size, match = (
            _knee_amplitude(floor),
            ops.stop_gradient(ops.sum(chosen * patches, axis=3, keepdims=True)),
        )
        # Before any training, trust passes a half where the atoms stand higher than noise alone makes them.
        trust, step = ops.sigmoid(2 * trust + 3 * ops.log(1 + ops.relu(match)) - 3), _LATER_STEP
        if is_first:
            weight = trust * size
            step = _best_step(chosen * weight, match * weight * size, inside, mirrors)
            step = ops.stop_gradient(trust * step)
        return _BANK.synthesise(chosen * (trust * step * size), mirrors) * inside


@_registered
class CompareCells(Float32Layer):
    """Returns the invertible transforms of estimate and residual, and their powers and agreement."""

    def call(self, estimate: Tensor, residual: Tensor, floor: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        kept, left = (times_matrix(_TIGHT.analyse(x), _TO_CELLS) for x in (estimate, residual))
        one, other = (ops.stop_gradient(x) / _knee_amplitude(floor) for x in (kept, left))
        *powers, shared = (
            times_matrix(x, np.tile(np.eye(CELLS), (2, 1))) for x in (one * one, other * other, one * other)
        )
        agreement = 4 * shared / (powers[0] + powers[1] + 1 / _KNEE)
        return kept, left, ops.concatenate([*(ops.log(power + 1) for power in powers), agreement], axis=3)


@_registered
class BlendCells(Float32Layer):
    """Blends the input and the rescaled estimate in each cell, and restores the offset and the length."""

    def call(
        self,
        signal: Tensor,
        kept: Tensor,
        left: Tensor,
        logits: Tensor,
        offset: Tensor,
        shares: Tensor,
        mirrors: Tensor,
    ) -> Tensor:
        batch, (passed, gain) = ops.shape(signal)[0], ops.split(logits, 2, axis=3)
        # A few dozen samples are too few to tell signal from noise, so they come back as they are.
        too_few = ops.clip((64 - _smoothed(shares[..., :1]) * (HOP * _FLOOR_REACH)) / 32, 0.0, 1.0)
        passed = ops.sigmoid(passed + (16 * too_few - 3.0))
        gain = passed + (1 - passed) * 2 * ops.sigmoid(gain)
        cells = ops.concatenate([passed] * 2, axis=3) * left + ops.concatenate([gain] * 2, axis=3) * kept
        clean = _TIGHT.synthesise(times_matrix(cells, _TO_CELLS.T / _REDUNDANCY), mirrors)[:batch] + offset
        # A real signal stays real, even where its two rows were rounded differently.
        has_q = regroup(ops.cast(_smoothed(shares[..., 2:])[:batch] > 1e-6, "float32"), 1)
        is_i, is_q = np.tile(np.eye(2, dtype="float32"), HOP)
        clean = regroup(regroup(clean, 2 * HOP) * (is_i + has_q * is_q), 2)
        return clean[:, MARGIN : MARGIN + ops.shape(signal)[1]]

    def compute_output_shape(self, signal_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return signal_shape
