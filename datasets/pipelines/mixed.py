"""Clean recordings with noise from a user's device, mixed anew for every batch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from denoisezoo.card import Card
from denoisezoo.catalogue import PresetName, find_preset
from denoisezoo.errors import InputError
from denoisezoo.evaluation.segments import Take, cleaned_channels
from denoisezoo.evaluation.user_recordings import RATE_TOLERANCE, Data, Reader
from denoisezoo.units import Unit

from .windows import Stretch, Windows, at_model_rate, balanced, check_shape, fitting_window

Range = tuple[float, float]  # of input SNRs, in dB
USUAL_DB, BELIEVABLE_DB, MARGIN_DB = (-6.0, 18.0), (-20.0, 35.0), 6.0


def _power(stretches: Sequence[Stretch], card: Card) -> float:
    parts = [stretch[..., cleaned_channels(card)] for stretch in stretches]
    return sum(np.square(part, dtype=np.float64).sum() for part in parts) / sum(part.size for part in parts)


def _check_alike(takes: Sequence[Take], card: Card) -> None:
    rates = [take.rate for take in takes]
    if not card.resamples and not math.isclose(min(rates), max(rates), rel_tol=RATE_TOLERANCE):
        raise InputError(
            f"The recordings have rates from {min(rates):g} to {max(rates):g} Hz, and {card.name} never "
            "resamples. Give clean recordings and noise at one rate."
        )
    if len({np.iscomplexobj(take.signals[0]) for take in takes}) > 1:
        raise InputError("Some recordings are real and some complex. Give clean ones and noise in one form.")


def _as_noise(stretch: Stretch, card: Card) -> Stretch:
    """Without an accelerometer's part, and without a gyroscope's bias, which is no denoiser's to remove."""
    noise, cleaned = np.zeros_like(stretch), (..., cleaned_channels(card))
    noise[cleaned] = stretch[cleaned]
    return noise - noise.mean(axis=1, keepdims=True) if card.traits.has_bias else noise


@dataclass(frozen=True)
class Mixer:
    clean: Windows
    noise: Windows
    recorded_db: float  # the SNR of the two at their own levels
    snr_db: Range

    @classmethod
    def of(
        cls, clean: Sequence[Take], noise: Sequence[Take], card: Card, window: int, snr_db: Range | None
    ) -> "Mixer":
        """Without `snr_db`, levels lie around the recorded one.

        Where the preset needs no unit, the two may not share one, so the usual levels are covered too.
        """
        if snr_db is not None and not (np.shape(snr_db) == (2,) and -60 <= snr_db[0] <= snr_db[1] <= 100):
            raise InputError(f"The SNRs are a lowest and a highest, from -60 to 100 dB, not {snr_db!r}.")
        _check_alike([*clean, *noise], card)
        parts = [at_model_rate(clean, card), [_as_noise(one, card) for one in at_model_rate(noise, card)]]
        window = min(fitting_window(part, window) for part in parts)
        parts = [balanced(part) for part in parts] if card.traits.is_scale_free else parts
        powers = [_power(part, card) for part in parts]
        if not all(powers):
            raise InputError(f"The {'noise' if powers[0] else 'clean signal'} is flat. Check the columns.")
        recorded = 10 * math.log10(powers[0] / powers[1])
        around = recorded - MARGIN_DB, recorded + MARGIN_DB
        if card.traits.is_scale_free:
            is_believable = BELIEVABLE_DB[0] <= recorded <= BELIEVABLE_DB[1]
            around = (min(around[0], USUAL_DB[0]), max(around[1], USUAL_DB[1])) if is_believable else USUAL_DB
        return cls(Windows(parts[0], window), Windows(parts[1], window), recorded, snr_db or around)

    def _mixed(self, clean: NDArray, snr_db: NDArray, rng: np.random.Generator) -> NDArray[np.float32]:
        noise = self.noise.cut(rng.integers(len(self.noise), size=len(snr_db)), rng)
        gains = 10 ** ((self.recorded_db - snr_db) / 20)
        return np.concatenate([clean + gains[:, None, None] * noise, clean], dtype=np.float32)

    def mix(self, clean: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
        """A cut of the clean windows as (noisy, clean), at random levels."""
        low, high = self.snr_db
        return self._mixed(clean, rng.uniform(low, high, len(clean[0])), rng)

    def fixed(self, count: int, seed: int) -> NDArray[np.float32]:
        """(2, count, window, channels): mixtures for scoring, at evenly spread levels."""
        rng = np.random.default_rng(seed)
        clean = self.clean.cut(np.resize(rng.permutation(len(self.clean)), count), rng)
        return self._mixed(clean, np.linspace(*self.snr_db, count), rng)


def mixtures(
    clean: Data,
    noise: Data,
    preset: PresetName,
    sample_rate: float | None = None,
    *,
    unit: Unit = None,
    snr_db: Range | None = None,
    window: int = 2048,
    batch_size: int = 4,
    seed: int = 0,
) -> tf.data.Dataset:
    """Shuffled batches of (clean + noise, clean) windows. Each pass draws new noise at new levels.

    `clean` and `noise` are each an array, recording, file or folder, or a list of these, of any lengths.
    `snr_db` is the lowest and highest input SNR; the default suits the recordings. The rest is as in `pairs`.
    """
    card = find_preset(preset).card
    check_shape(window, batch_size)
    reader = Reader(card, sample_rate, unit)
    mixer = Mixer.of(reader.singles(clean), reader.singles(noise), card, window, snr_db)
    return mixer.clean.dataset(mixer.mix, batch_size, seed)
