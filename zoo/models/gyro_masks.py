"""The network of the `gyro` preset: two time-frequency masks decide what to take out of one axis.

The first, on long frames, tells tones and noise from motion. The second, on short frames, gives back what the
first took from impacts and bursts, and takes out the noise that it left around them.
"""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from .layers.frames import Float32Layer, Tensor, pad_to_multiple, regroup

LONG, SHORT, OVERLAP = 256, 32, 4  # frame lengths, and frames over each sample
ALIGNMENT = LONG // OVERLAP
LONG_MEMORY, SHORT_MEMORY = 25, 41  # frames in the mean spectra
CONTEXT = 2048
_FLOOR, _LARGEST_FEATURE = 1e-10, 5.0  # the first in (rad/s)²


def _hann(size: int) -> np.ndarray:
    return np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2


def _atoms(size: int) -> np.ndarray:
    """(size, bins from 1 up: all cosines, then all sines)."""
    phase = 2 * np.pi * np.outer(np.arange(size), np.arange(1, size // 2 + 1)) / size
    return _hann(size)[:, None] * np.hstack([np.cos(phase), np.sin(phase)])


def _analysed(signal: Tensor, atoms: np.ndarray) -> Tensor:
    """(batch, whole hops, 1) to (batch, frames, atoms), from the frames that lie wholly inside it."""
    kernel = atoms.reshape(OVERLAP, -1, atoms.shape[1]).astype("float32")
    return ops.conv(regroup(signal, kernel.shape[1]), kernel)


def _overlap_added(frames: Tensor, atoms: np.ndarray) -> Tensor:
    """(batch, frames, atoms) to the samples that all `OVERLAP` frames cover."""
    kernel = atoms.reshape(OVERLAP, -1, atoms.shape[1])[::-1].transpose(0, 2, 1).astype("float32")
    return regroup(ops.conv(frames, kernel), 1)


def _spectrum(signal: Tensor, size: int) -> Tensor:
    """Each frame counts from its own mean, so that a bias or a steady spin changes nothing."""
    atoms, window = _atoms(size), _hann(size)
    return _analysed(
        signal, (atoms - np.outer(window / window.sum(), atoms.sum(axis=0))) / np.linalg.norm(window)
    )


def _signal(spectrum: Tensor, size: int) -> Tensor:
    weights = np.tile(np.r_[np.full(size // 2 - 1, 2), 1], 2) / np.linalg.norm(_hann(size)) / OVERLAP
    return _overlap_added(spectrum, _atoms(size) * weights)


def _masked(spectrum: Tensor, logits: Tensor) -> Tensor:
    mask = ops.sigmoid(logits)
    return spectrum * ops.concatenate([mask, mask], axis=2)


def _features(spectra: list[Tensor], memory: int) -> list[Tensor]:
    """Log powers of this frame, of three frames, and of `memory` frames; and the overall level."""
    parts = [ops.split(ops.square(ops.stop_gradient(spectrum)), 2, axis=2) for spectrum in spectra]
    power = ops.concatenate([real + imaginary for real, imaginary in parts], axis=2) + _FLOOR
    now, near = ops.log(power), ops.log(ops.average_pool(power, 3, 1, "same"))
    usual = ops.average_pool(near, memory, 1, "same")
    level = ops.mean(usual, axis=2, keepdims=True)
    features = ((now - near) / 2, (near - usual) / 2, (usual - level) / 4, (level + 7) / 4)
    return [ops.clip(feature, -_LARGEST_FEATURE, _LARGEST_FEATURE) for feature in features]


class _Fixed(Float32Layer):
    """A layer without weights, whose outputs have a free length and `channels`."""

    channels: tuple[int, ...]

    def compute_output_spec(self, *inputs: Any) -> Any:
        specs = [keras.KerasTensor((None, None, count)) for count in self.channels]
        return specs if len(specs) > 1 else specs[0]


@keras.saving.register_keras_serializable("denoisezoo")
class GyroLongFrames(_Fixed):
    """The signal mirrored by `LONG` at each end, its spectrum and its features."""

    channels = (1, LONG, LONG // 2, LONG // 2, LONG // 2, 1)

    def call(self, signal: Tensor) -> list[Tensor]:
        length = ops.shape(signal)[1]
        whole = (length + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT
        # A recording shorter than the margin is mirrored over and over, which no padding operator does.
        at = (ops.arange(whole + 2 * LONG, dtype="int32") + LONG * (2 * length - 1)) % (2 * length)
        mirrored = ops.take(signal, ops.minimum(at, 2 * length - 1 - at), axis=1)
        spectrum = _spectrum(mirrored, LONG)
        return [mirrored, spectrum, *_features([spectrum], LONG_MEMORY)]


@keras.saving.register_keras_serializable("denoisezoo")
class GyroShortFrames(_Fixed):
    """What the first mask takes out, the short spectra of that and of what it keeps, and their features."""

    channels = (1, SHORT, SHORT, 3 * SHORT + 1)

    def call(self, mirrored: Tensor, spectrum: Tensor, logits: Tensor) -> list[Tensor]:
        taken = _signal(_masked(spectrum, logits), LONG)
        kept = mirrored[:, LONG - ALIGNMENT : ALIGNMENT - LONG] - taken
        spectra = [_spectrum(part, SHORT) for part in (taken, kept)]
        return [taken, *spectra, ops.concatenate(_features(spectra, SHORT_MEMORY), axis=2)]


@keras.saving.register_keras_serializable("denoisezoo")
class GyroSecondMask(_Fixed):
    """Applies the second mask, and gives all that is to be taken out, from the signal's first sample on."""

    channels = (1,)

    def call(self, taken: Tensor, of_taken: Tensor, of_kept: Tensor, logits: Tensor) -> Tensor:
        back, more = ops.split(logits, 2, axis=2)
        change = _signal(_masked(of_kept, more) - _masked(of_taken, back), SHORT)
        spare = ALIGNMENT - SHORT + SHORT // OVERLAP
        return taken[:, ALIGNMENT:-ALIGNMENT] + change[:, spare:-spare]


@keras.saving.register_keras_serializable("denoisezoo")
class SubtractKeepingSum(_Fixed):
    """`signal - error`, once the error's sum over each long frame is spread back over that frame.

    The frames' windows add up to 1 at every sample. So whatever the weights and the length, the signal's sum
    stays as it is, and its running sum, the angle, strays only within a frame.
    """

    channels = (1,)

    def call(self, signal: Tensor, error: Tensor) -> Tensor:
        length, window = ops.shape(signal)[1], _hann(LONG)[:, None] * 2 / OVERLAP

        def sums(x: Tensor) -> Tensor:
            margins = [[0, 0], [LONG - ALIGNMENT] * 2, [0, 0]]
            return _analysed(ops.pad(pad_to_multiple(x, ALIGNMENT), margins), window)

        error = error[:, :length]
        means = sums(error) / sums(ops.ones_like(error))
        return signal - (error - _overlap_added(means, window)[:, :length])


def _trunk(features: Tensor, width: int, blocks: int) -> Tensor:
    """Sees the whole spectrum of a few frames."""
    x = layers.Conv1D(width, 1)(features)
    for _ in range(blocks):
        hidden = layers.Conv1D(width, 3, padding="same", activation="relu")(x)
        x = x + layers.Conv1D(width, 1, kernel_initializer=keras.initializers.VarianceScaling(0.3))(hidden)
    return x


def gyro_masks(widths: tuple[int, int, int] = (80, 16, 48), name: str = "gyro_masks") -> keras.Model:
    """(batch, samples, 1) in rad/s to the same. `widths`: of long frames, their cells and short frames."""
    signal, bins = keras.Input((None, 1)), LONG // 2
    mirrored, spectrum, now, near, usual, level = GyroLongFrames(name="front_end")(signal)
    whole = _trunk(layers.Concatenate()([near, usual, level]), widths[0], 2)
    hints = [layers.Conv1D(bins, 1)(whole) for _ in range(2)]
    # One rule for every cell and its neighbours finds a tone wherever it lies.
    cells = layers.Concatenate()([layers.Reshape((-1, bins, 1))(x) for x in (now, near, usual, *hints)])
    for size in (7, 3):
        cells = layers.Conv2D(widths[1], (1, size), padding="same", activation="relu")(cells)
    low_pass = keras.initializers.Constant(np.clip(np.arange(bins) / 2 - 8, -8, 6).tolist())
    logits = layers.Conv1D(bins, 1, kernel_initializer="zeros", bias_initializer=low_pass)(whole)
    logits = logits + layers.Reshape((-1, bins))(layers.Conv2D(1, 1)(cells))

    *parts, features = GyroShortFrames(name="front_end_short")(mirrored, spectrum, logits)
    shut = keras.initializers.Constant(-5.0)
    logits = layers.Conv1D(SHORT, 1, bias_initializer=shut)(_trunk(features, widths[2], 2))
    error = GyroSecondMask(name="back_end_mask")(*parts, logits)
    return keras.Model(signal, SubtractKeepingSum(name="back_end")(signal, error), name=name)
