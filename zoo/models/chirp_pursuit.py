"""The network of the `chirp` preset: a learned matching pursuit over a bank of chirplets.

Each pass analyses what is still unexplained. A small convolutional network over the time-frequency plane
sees the atoms' powers against the local noise floor, and says how much of each to add to the estimate. A last
pass blends estimate and input, cell by cell, in an exactly invertible transform.
"""

from typing import Any

import keras
from keras import layers, ops

from .layers.blocks import small_start
from .layers.chirp_front_end import ChirpFrontEnd
from .layers.chirp_passes import (
    ATOMS,
    CELLS,
    AlongSweeps,
    BlendCells,
    ChooseChirplets,
    CompareCells,
    HalfBands,
    MatchChirplets,
    MeasurePatches,
    SumChirplets,
)
from .layers.frames import Float32Layer, Tensor

_registered = keras.saving.register_keras_serializable("denoisezoo")


@_registered
class SplitBands(Float32Layer):
    """Trades half of a plane's channels for twice the bands."""

    def call(self, x: Tensor) -> Tensor:
        return ops.reshape(x, (ops.shape(x)[0], -1, 2 * x.shape[2], x.shape[3] // 2))


@_registered
class MeanOfBands(Float32Layer):
    """Returns what all bands have in common, such as whether the noise is white."""

    def call(self, x: Tensor) -> Tensor:
        return ops.mean(x, axis=2, keepdims=True)


@_registered
class LeakyUnits(Float32Layer):
    """A leaky ReLU. With a plain one, half of the units at the coarse level die in training.

    With Keras's own after a convolution, TensorFlow's graph optimiser fails and prints an error in `fit`.
    """

    def call(self, x: Tensor) -> Tensor:
        return ops.maximum(x, 0.1 * x)


def _mix(x: Tensor, width: int, start: Any = "glorot_uniform", activation: str | None = None) -> Tensor:
    return layers.Conv2D(width, 1, kernel_initializer=start, activation=activation)(x)


def _block(x: Tensor, sees_all_bands: bool = False) -> Tensor:
    width = x.shape[-1]
    hidden = LeakyUnits()(layers.Conv2D(width, 3, padding="same", kernel_initializer="he_normal")(x))
    x = x + _mix(hidden, width, small_start())
    return x + _mix(MeanOfBands()(hidden), width, small_start()) if sees_all_bands else x


def _hourglass(x: Tensor, depth: int, width: int) -> Tensor:
    x = _block(x)
    coarse = layers.Conv2D(width, (1, 2), strides=(1, 2))(x)
    for index in range(depth):
        coarse = _block(coarse, sees_all_bands=index == 0)
    return x + SplitBands()(_mix(coarse, 2 * x.shape[-1], small_start()))


def chirp_pursuit(
    width: int = 64, coarse_width: int = 80, depths: tuple[int, ...] = (2, 1), name: str = "chirp_pursuit"
) -> keras.Model:
    """Builds a model from (batch, samples, 2) to the same, at any length: I and Q, with Q = 0 if real."""
    signal = keras.Input((None, 2))
    noisy, offset, inside, shares = ChirpFrontEnd(name="front_end")(signal)
    noisy, inside, shares, mirrors = HalfBands(name="front_end_halves")(noisy, inside, shares)
    residual, state, floor, scores = noisy, None, None, None
    for index, depth in enumerate(depths):
        is_first = index == 0
        patches, floor, setting = MeasurePatches(name=f"front_end_measure{index}")(residual, shares, floor)
        real, imaginary, heights = MatchChirplets(name=f"front_end_match{index}")(patches)
        along = AlongSweeps(name="front_end_along")(heights) if is_first else None
        found = _mix(
            layers.Concatenate()([heights, along]) if is_first else heights, width, "lecun_normal", "relu"
        )
        seen = layers.Concatenate()([found, setting] if is_first else [found, setting, state])
        state = _hourglass(_mix(seen, width), depth, coarse_width)
        state = _block(state) if is_first else state
        logits, gates, trust = (_mix(state, count, "zeros") for count in (ATOMS, 1 + is_first, 1))
        choose, add = (
            ChooseChirplets(name=f"back_end_choose{index}"),
            SumChirplets(name=f"back_end_sum{index}"),
        )
        chosen, scores = choose(real, imaginary, heights, logits, gates, along, scores)
        residual = residual - add(chosen, patches, trust, floor, inside, mirrors, is_first=is_first)
    kept, left, heights = CompareCells(name="front_end_blend")(noisy - residual, residual, floor)
    state = _block(state + _mix(heights, width, small_start()))
    logits = _mix(layers.Concatenate()([state, heights]), 2 * CELLS, "zeros")
    clean = BlendCells(name="back_end")(signal, kept, left, logits, offset, shares, mirrors)
    return keras.Model(signal, clean, name=name)


class _Draft(layers.Layer):
    def call(self, rows: Tensor, earlier: Tensor) -> Tensor:
        return earlier + rows[: ops.shape(earlier)[0]]


def with_drafts(model: keras.Model) -> keras.Model:
    """Returns a model to train, which also gives each pass's estimate with the front end's padding."""
    drafts = [model.get_layer("front_end").output[1]]
    for layer in model.layers:
        if isinstance(layer, SumChirplets):
            drafts.append(_Draft()(layer.output, drafts[-1]))
    return keras.Model(model.input, (model.output, *drafts[1:]), name=model.name)
