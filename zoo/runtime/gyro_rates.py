"""Runs a gyroscope model on a sensor of another rate, without ringing and without blunting its impacts.

A signal that is resampled to the model's rate and back rings wherever it is sharp. So only what the model
removes makes the way back, and is subtracted from the sensor's own samples. The detail that the model never
saw is removed too while it is steady, as noise and vibration are, and kept where it leaps up in an impact.
"""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from .polyphase import Kernel, Polyphase, fitted_kernel

Block = NDArray[np.float32]  # (samples, channels)
# The detail's power is measured this many of the model's samples to either side, and its usual level over so
# many: 7.5 ms and 0.3 s at 200 Hz.
NEAR, USUAL = 1.5, 60
IMPACT_POWER = 12.0  # in times the usual level. Noise and beating tones seldom reach it
# In rad/s. Fainter detail is never an impact, and larger detail is a glitch whose size does not matter.
FAINTEST, LARGEST = 0.003, 10.0
_PIECE = 1 << 11  # of the model's samples at a time, which bounds the memory at the sensor's rate


@lru_cache(maxsize=16)
def kernels(ratio: Fraction, is_live: bool) -> tuple[Kernel, Kernel]:
    """Designs the filters to the model's rate, which is `ratio` times the sensor's, and back.

    A stream's two look 15 ms ahead in all at 200 Hz, unless the sensor has under half the model's rate.
    """
    own, model = ratio.as_integer_ratio()  # the lengths of their samples, in ticks
    slower, band = max(own, model), min(float(ratio), 1)
    # `Polyphase` keeps its place between blocks only if each output reaches back as far as the one before.
    back = fitted_kernel(1 / ratio, max(4 * model, own), model if is_live else 4 * model)
    if not is_live:
        return fitted_kernel(ratio, 4 * slower, 4 * slower, band), back
    return fitted_kernel(ratio, 3 * slower, 2 * (model if ratio < 2.1 else own), band), back


class _Queue:
    """Holds one signal's samples until those of the others have caught up."""

    def __init__(self) -> None:
        self._held: Block | None = None

    def __len__(self) -> int:
        return 0 if self._held is None else len(self._held)

    def put(self, block: Block) -> None:
        self._held = block if self._held is None else np.concatenate([self._held, block])

    def take(self, count: int) -> Block:
        assert self._held is not None
        taken, self._held = self._held[:count], self._held[count:]
        return taken


class _Neighbours:
    """Gives values back with their neighbours, once those have come. The first value stands for the past."""

    def __init__(self, before: int, after: int) -> None:
        self._before, self._spare = before, before + after
        self._held: NDArray[np.float64] | None = None

    def around(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        past = values[:1].repeat(self._before, axis=0) if self._held is None else self._held
        joined = np.concatenate([past, values])
        if len(joined):
            self._held = joined[-self._spare :].copy()
        return joined


def _moving_mean(values: NDArray[np.float64], width: int) -> NDArray[np.float64]:
    """Averages every `width` consecutive rows, so the result is `width - 1` shorter."""
    sums = np.concatenate([np.zeros((1, values.shape[1])), values]).cumsum(axis=0)
    return (sums[width:] - sums[:-width]) / width


class _SteadyPart:
    """Picks out of the detail what is not an impact. It runs `delay` samples behind."""

    def __init__(self, ratio: Fraction, is_live: bool) -> None:
        self._near, self._usual = max(round(NEAR / ratio), 1), math.ceil(USUAL / ratio)
        self._ahead = 0 if is_live else self._usual
        self.delay = self._near + self._ahead
        self._detail = _Queue()
        self._squares, self._levels = (
            _Neighbours(self._near, self._near),
            _Neighbours(self._usual, self._ahead),
        )

    def push(self, detail: Block) -> Block:
        detail = detail.clip(-LARGEST, LARGEST)
        self._detail.put(detail)
        power = _moving_mean(self._squares.around(np.square(detail, dtype=float)), 2 * self._near + 1)
        # A mean of logarithms, which an impact hardly raises.
        levels = self._levels.around(np.log(power + FAINTEST**2))
        means = _moving_mean(levels, self._usual + 1)
        count = max(len(means) - self._ahead, 0)
        detail = self._detail.take(count)
        # At a high rate, a knock may be too short to raise the power. Its peak then counts, less 6 dB.
        level = np.maximum(levels[self._usual :][:count], 2 * np.log(np.abs(detail) / 2 + FAINTEST / 2))
        # The louder of the past and the future counts, so a motor that starts or stops is no impact.
        excess = level - np.maximum(means[:count], means[self._ahead :]) - math.log(IMPACT_POWER)
        return detail * np.exp(-2 * np.maximum(excess, 0)).astype(np.float32)


class RoundTrip:
    """Takes a sensor's blocks to the model's rate, and cleans them by the model's answers.

    Blocks may have any length. What comes out of `there` must go through the model into `back`, in order.

    Args:
        ratio: the model's rate over the sensor's.
        model_delay: how many of its samples a live model lags by. None for a model of whole recordings.

    Attributes:
        delay: how many of the sensor's samples the clean ones then lag by.
    """

    def __init__(self, ratio: Fraction, model_delay: int | None) -> None:
        is_live = model_delay is not None
        there, back = kernels(ratio, is_live)
        self._to_model, self._seen_back, self._removed_back = (
            Polyphase(there),
            Polyphase(back),
            Polyphase(back),
        )
        self._steady_part = _SteadyPart(ratio, is_live)
        self._unmatched, self._noisy, self._steady, self._removed = (_Queue() for _ in range(4))
        self.unanswered = _Queue()  # what has gone to the model and not yet come back
        own, model = ratio.as_integer_ratio()
        ahead, waited = there.ahead + back.ahead, (model_delay or 0) * model
        self.delay = max((ahead + waited) // own, ahead // own + self._steady_part.delay)

    def there(self, noisy: Block) -> Block:
        """Takes the sensor's next samples, and returns the model's next inputs."""
        seen = self._to_model.push(noisy)
        smooth = self._seen_back.push(seen)
        self._noisy.put(noisy)
        self._unmatched.put(noisy)
        self.unanswered.put(seen)
        self._steady.put(self._steady_part.push(self._unmatched.take(len(smooth)) - smooth))
        return seen

    def back(self, clean: Block) -> Block:
        """Takes the model's next outputs, and returns the next clean samples at the sensor's rate."""
        self._removed.put(self._removed_back.push(self.unanswered.take(len(clean)) - clean))
        count = min(len(self._removed), len(self._steady))
        return self._noisy.take(count) - self._removed.take(count) - self._steady.take(count)


def _endless(blocks: Iterable[Block], piece: int) -> Iterator[Block]:
    """Yields the blocks in short pieces, and then their last sample for ever."""
    for block in blocks:
        yield from (block[start : start + piece] for start in range(0, len(block), piece))
    yield from repeat(block[-1:].repeat(piece // 32, axis=0))


def _first(samples: int, blocks: Iterator[Block]) -> Iterator[Block]:
    while samples:
        if len(block := next(blocks)[:samples]):
            samples -= len(block)
            yield block


def at_model_rate(noisy: Iterable[Block], samples: int, ratio: Fraction, is_live: bool) -> Iterator[Block]:
    """Converts a whole recording of `samples` into the model's input."""
    if ratio == 1:
        return iter(noisy)
    converted = map(Polyphase(kernels(ratio, is_live)[0]).push, _endless(noisy, math.ceil(_PIECE / ratio)))
    return _first(math.ceil(samples * ratio), converted)


def at_own_rate(
    noisy: Iterable[Block], answers: Iterable[Block], samples: int, ratio: Fraction, is_live: bool
) -> Iterator[Block]:
    """Cleans a whole recording of `samples` by the model's answers to what `at_model_rate` gave."""
    if ratio == 1:
        return iter(answers)
    trip, pieces = RoundTrip(ratio, 0 if is_live else None), _endless(noisy, math.ceil(_PIECE / ratio))

    def answered(answer: Block) -> Block:
        while len(trip.unanswered) < len(answer):
            trip.there(next(pieces))
        return trip.back(answer)

    return _first(samples, map(answered, _endless(answers, _PIECE)))
