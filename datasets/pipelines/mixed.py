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
from denoisezoo.evaluation.segments import Segment, cleaned_channels
from denoisezoo.evaluation.user_recordings import RATE_TOLERANCE, Data, Reader
from denoisezoo.units import Unit

from .windows import Stretch, Windows, at_model_rate, balanced, check_shape, fitting_window

Range = tuple[float, float]  # of input SNRs, in dB
USUAL_DB, BELIEVABLE_DB, MARGIN_DB = (-6.0, 18.0), (-20.0, 35.0), 6.0


def _power(stretches: Sequence[Stretch], card: Card) -> float:
    parts = [stretch[..., cleaned_channels(card)] for stretch in stretches]
    if card.lead_range:  # flat leads only fill up a recording that has fewer than the others
        parts = [part[..., part.any(axis=(0, 1))] for part in parts]
    count = max(sum(part.size for part in parts), 1)
    return sum(np.square(part, dtype=np.float64).sum() for part in parts) / count


def _check_alike(segments: Sequence[Segment], card: Card) -> None:
    rates = [segment.rate for segment in segments]
    if not card.resamples and not math.isclose(min(rates), max(rates), rel_tol=RATE_TOLERANCE):
        raise InputError(
            f"The recordings have rates from {min(rates):g} to {max(rates):g} Hz, and {card.name} never "
            "resamples. Give clean recordings and noise at one rate."
        )
    if len({np.iscomplexobj(segment.signals[0]) for segment in segments}) > 1:
        raise InputError("Some recordings are real and some complex. Give clean ones and noise in one form.")


def _as_noise(stretch: Stretch, card: Card) -> Stretch:
    """Zeroes an accelerometer's channels, and takes out a gyroscope's bias, which denoisers keep."""
    noise, cleaned = np.zeros_like(stretch), (..., cleaned_channels(card))
    noise[cleaned] = stretch[cleaned]
    return noise - noise.mean(axis=1, keepdims=True) if card.traits.has_bias else noise


@dataclass(frozen=True)
class Mixer:
    clean: Windows
    noise: Windows
    recorded_db: float  # the SNR of the two at their own levels
    snr_db: Range
    has_leads: bool  # whether the channels are simultaneous leads, of which recordings have any number

    @classmethod
    def of(
        cls, clean: Sequence[Segment], noise: Sequence[Segment], card: Card, window: int, snr_db: Range | None
    ) -> "Mixer":
        """Makes a mixer for the SNRs `snr_db`, or else for those around the recordings' own.

        For a scale-free preset the recordings' units may differ, so the usual SNRs are covered too.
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
        windows = Windows(parts[0], window), Windows(parts[1], window)
        return cls(*windows, recorded, snr_db or around, card.lead_range is not None)

    def _noise_on_leads(self, is_live: NDArray[np.bool_], rng: np.random.Generator) -> NDArray[np.float32]:
        """Draws noise, (window, leads), for the leads that are not flat. More leads come from other times."""
        noise, drawn = np.zeros((self.noise.window, len(is_live)), np.float32), []
        for [cut] in self.noise.cut(rng.integers(len(self.noise), size=len(is_live)), rng).swapaxes(0, 1):
            drawn.extend(cut.T[cut.any(axis=0)])
        for lead, one in zip(np.flatnonzero(is_live), drawn, strict=False):
            noise[:, lead] = one
        return noise

    def _mixed(self, clean: NDArray, snr_db: NDArray, rng: np.random.Generator) -> NDArray[np.float32]:
        if self.has_leads:
            noise = np.stack([self._noise_on_leads(np.ptp(one, axis=0) > 0, rng) for one in clean[0]])[None]
        else:
            noise = self.noise.cut(rng.integers(len(self.noise), size=len(snr_db)), rng)
        gains = 10 ** ((self.recorded_db - snr_db) / 20)
        return np.concatenate([clean + gains[:, None, None] * noise, clean], dtype=np.float32)

    def mix(self, clean: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
        """Adds noise to clean windows at random SNRs, and returns them stacked as (noisy, clean)."""
        low, high = self.snr_db
        return self._mixed(clean, rng.uniform(low, high, len(clean[0])), rng)

    def fixed(self, count: int, seed: int) -> NDArray[np.float32]:
        """Draws mixtures for scoring, at evenly spaced SNRs, as (2, count, window, channels)."""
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
    """Adds recorded noise to clean recordings, anew on each pass, as batches for `model.fit`.

    Args:
        clean, noise: each an array of (samples,) or (samples, columns), a recording, a file or a folder, or
            a list of these. Their lengths may differ.
        snr_db: the lowest and highest input SNR. The default suits the recordings' own levels.
        preset, sample_rate, unit, window, batch_size, seed: as in `pairs`.

    Returns:
        A dataset of (clean + noise, clean), each of (batch_size, window, the model's channels).

    Raises:
        InputError: if either is flat or too short, or chirps differ in rate.

    Example:
        >>> dz.load("ecg").fit(dz.datasets.mixtures(clean, hum, "ecg", sample_rate=250), epochs=10)
    """
    card = find_preset(preset).card
    check_shape(window, batch_size)
    reader = Reader(card, sample_rate, unit)
    mixer = Mixer.of(reader.singles(clean), reader.noise(noise), card, window, snr_db)
    return mixer.clean.dataset(mixer.mix, batch_size, seed)
