"""The network of the `chirp` preset: a learned matching pursuit over a bank of chirplets.

Each pass analyses what is still unexplained. A small convolutional network over the time-frequency plane,
circular in frequency, sees the atoms' powers against the local noise floor and says how much of each to add
to the estimate. A last pass blends estimate and input, cell by cell, in an exactly invertible transform.
"""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from .layers.blocks import small_start
from .layers.chirplets import BANDS, HOP, Chirplets, Scale
from .layers.frames import Float32Layer, Tensor, pad_to_multiple, regroup
from .layers.narrow_bands import NarrowBands

ALIGNMENT = 2 * HOP
_SCALES = (
    Scale(320, 1, 8, 15, 7.5e-5),
    Scale(160, 2, 4, 9, 3e-4),
    Scale(80, 4, 2, 5, 1.2e-3),
    Scale(32, 8, 1, 3, 6e-3),
)
_BANK, _TIGHT = Chirplets(_SCALES), Chirplets([Scale(128, 2, 4)])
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


@_registered
class ChirpFrontEnd(Float32Layer):
    """Pads a signal, and takes off an offset that would dwarf it.

    Gives the rest, the offset, a mask that is 0 on padding, and `shares`, (batch, 1, frames, 3): the
    fractions of each frame that are inside the signal, live (not silence or a bridged gap), and have a Q.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mean = NarrowBands(None, 32)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        """The filter is constant."""

    def call(self, signal: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        def padded(x: Tensor) -> Tensor:
            return ops.pad(pad_to_multiple(x, ALIGNMENT), [[0, 0], [HOP, HOP], [0, 0]])

        inside, signal = padded(ops.ones_like(signal[..., :1])), padded(signal)
        i, q = ops.split(signal, 2, axis=2)
        mean_i, mean_q, power = (self.mean(x, inside) for x in (i, q, i * i + q * q))
        # A smaller mean is left to the network, since red noise and a chirp that crosses 0 Hz have one too.
        fraction = ops.clip(((mean_i * mean_i + mean_q * mean_q) / (power + _TINY) - 0.3) / 0.2, 0.0, 1.0)
        offset = ops.concatenate([mean_i, mean_q], axis=2) * fraction
        around = ops.pad(signal, [[0, 0], [1, 1], [0, 0]])
        bend = ops.abs(around[:, 2:] + around[:, :-2] - 2 * signal) - 2e-6 * ops.abs(signal)
        marks = [ops.cast(x > 0, "float32") for x in (ops.max(bend, axis=2, keepdims=True), ops.abs(q))]
        shares = [ops.mean(regroup(x * inside, HOP), axis=2, keepdims=True) for x in (inside, *marks)]
        return signal - offset, offset, inside, ops.expand_dims(ops.concatenate(shares, axis=2), 1)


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


def _block(x: Tensor, sees_all_bands: bool = False) -> Tensor:
    width = x.shape[-1]
    hidden = layers.Conv2D(width, 3, activation="relu", kernel_initializer="he_normal")(WrapBands()(x))
    x = x + layers.Dense(width, kernel_initializer=small_start())(hidden)
    if sees_all_bands:
        x = x + layers.Conv2D(width, (1, 3), padding="same", kernel_initializer=small_start())(
            BandMean()(hidden)
        )
    return x


def _hourglass(x: Tensor, depth: int, width: int) -> Tensor:
    x = _block(x)
    coarse = layers.Conv2D(width, 2, strides=2)(x)
    for index in range(depth):
        coarse = _block(coarse, sees_all_bands=index == 0)
    return _block(x + SplitPatches()(layers.Dense(4 * x.shape[-1], kernel_initializer=small_start())(coarse)))


def chirp_pursuit(
    width: int = 48, coarse_width: int = 48, depths: tuple[int, ...] = (3, 2), name: str = "chirp_pursuit"
) -> keras.Model:
    """(batch, samples, 2) to the same, at any length: I and Q, with Q = 0 for a real signal."""
    signal = keras.Input((None, 2))
    noisy, offset, inside, shares = ChirpFrontEnd(name="front_end")(signal)
    residual, state, floor, scores = noisy, None, None, None
    for index, depth in enumerate(depths):
        measure = MeasureChirplets(name=f"front_end_pass{index}")
        coefficients, heights, floor, setting = measure(residual, shares, floor)
        found = layers.Dense(64, activation="relu", kernel_initializer="lecun_normal")(heights)
        seen = [PatchPlane()(found, shares), setting, *([] if state is None else [state])]
        state = _hourglass(layers.Dense(width)(layers.Concatenate()(seen)), depth, coarse_width)
        rows = PatchRows()(state)
        logits, trust = (layers.Dense(n, kernel_initializer="zeros")(rows) for n in (_BANK.atoms, 1))
        add = AddChirplets(name=f"back_end_pass{index}")
        added, scores = add(coefficients, heights, logits, trust, inside, scores)
        residual = residual - added
    kept, left, heights = MeasureCells(name="front_end_blend")(noisy - residual, residual, floor)
    state = _block(
        state + PatchPlane()(layers.Dense(width, kernel_initializer=small_start())(heights), shares)
    )
    logits = layers.Dense(2 * _TIGHT.atoms, kernel_initializer="zeros")(
        layers.Concatenate()([PatchRows()(state), heights])
    )
    return keras.Model(
        signal, ChirpBackEnd(name="back_end")(signal, kept, left, logits, offset, shares), name=name
    )


def with_drafts(model: keras.Model) -> keras.Model:
    """For training: the same weights, giving also each pass's estimate, with `HOP` samples before it."""
    drafts = [model.get_layer("front_end").output[1]]
    for layer in model.layers:
        if isinstance(layer, AddChirplets):
            drafts.append(drafts[-1] + layer.output[0])
    return keras.Model(model.input, (model.output, *drafts[1:]), name=model.name)
