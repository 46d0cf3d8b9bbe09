"""Refuses noisy recordings that are given as clean ones. A model trained on those stops cleaning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from denoisezoo.card import Card
from denoisezoo.catalogue import PresetName
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.datasets.pipelines.windows import at_model_rate
from denoisezoo.errors import InputError, argument
from denoisezoo.evaluation.segments import Segment, centred_pairs

from .interference import find_interference
from .teacher import Teacher

JUDGE = "ecg"  # of the shipped presets, the least apt to take an unusual heart for noise
EXCERPT_S, MOST_LEADS, PIECE_S = 30, 48, 4  # so many leads of so long are judged, piece by piece
WANDER_HZ = 1  # a reference may keep its wander
LOWEST_SNR_DB, MOST_NOISY = 19, 1 / 3  # a piece is noisy below that, and so many of the pieces may be
LOWEST_INTERFERENCE_SNR_DB = 9  # good records of the public databases have steady tones at 13 dB
SURE, UNSURE = 0.1, 0.25  # error bars, as fractions of the signal's RMS


@dataclass(frozen=True)
class _Verdict:
    noisy_fraction: float  # of the time
    relative_std: float  # the median error bar over the signal's RMS, or 0 for a preset without any


def _excerpts(segments: Sequence[Segment]) -> list[Segment]:
    """Picks evenly spaced excerpts of the segments' last signal, which is the reference of a pair."""
    excerpts = [
        replace(segment, signals=segment.signals[-1:])[start : start + length]
        for segment in segments
        for length in [round(EXCERPT_S * segment.rate)]
        for start in range(0, len(segment), length)
    ]
    most = max(MOST_LEADS // excerpts[0].signals[0].shape[1], 12)
    return [excerpts[int(at)] for at in np.linspace(0, len(excerpts) - 1, min(most, len(excerpts)))]


def _judged(excerpts: Sequence[Segment], preset: PresetName) -> _Verdict:
    """Measures how much a preset removes from ECGs above their wander, and what interference it leaves."""
    teacher = Teacher(preset)
    rate = teacher.card.sample_rate
    piece, edge = round(PIECE_S * rate), round(rate / WANDER_HZ)  # wander makes the filter ring at the edges
    is_noisy, stds = list[bool](), list[float]()
    stretches = [one[0] for excerpt in excerpts for one in at_model_rate([excerpt], teacher.card)]
    stretches = [stretch for stretch in stretches if len(stretch) >= piece]
    for stretch in stretches:
        clean, std = teacher.with_std(stretch)
        live = np.ptp(stretch, axis=0) > 0
        kept, removed = (
            zero_phase_butterworth(x.astype(float), rate, WANDER_HZ)[:, live]
            for x in (clean, stretch - clean)
        )
        power = np.mean(kept**2, axis=0) + 1e-300
        for part in np.array_split(removed[edge:-edge], len(stretch) // piece):
            is_noisy.extend(np.mean(part**2, axis=0) > power * 10 ** (-LOWEST_SNR_DB / 10))
        stds.extend(np.median(std[:, live], axis=0) / np.sqrt(power))
    if not is_noisy:
        return _Verdict(0, 0)
    found = find_interference(stretches, rate, teacher).interference
    disturbed = sum(len(one) for one in found if np.mean(one**2) > 10 ** (-LOWEST_INTERFERENCE_SNR_DB / 10))
    return _Verdict(
        max(float(np.mean(is_noisy)), disturbed / sum(map(len, stretches))), float(np.median(stds))
    )


def _noisy_fraction(clean: Sequence[Segment], preset: PresetName) -> float:
    """Gives the fraction of the time in which both the preset and `JUDGE` find the references noisy."""
    fraction = _judged(_excerpts(clean), preset).noisy_fraction
    return (
        min(fraction, _judged(_excerpts(clean), JUDGE).noisy_fraction) if fraction > MOST_NOISY else fraction
    )


def _reference_has_the_noise(pairs: Sequence[Segment], card: Card) -> bool:
    """Tells whether the typical reference is its partner plus something unrelated to that partner."""
    fits = [
        (noisy @ clean / (noisy @ noisy), noisy @ clean / (clean @ clean))
        for noisy, clean in centred_pairs(pairs, card)
    ]
    return bool(fits) and np.mean([abs(there - 1) < 0.05 and back < 0.9 for there, back in fits]) > 0.5


def _swapped(other: str, evidence: str) -> InputError:
    return InputError(
        f"{argument('clean')} and {argument(other)} look swapped: {evidence}. Training on them would teach "
        "the model to stop cleaning. Swap them."
    )


def _too_noisy(fraction: float, card: Card) -> InputError:
    alone = f"pass them as {argument('noisy')} alone" + ("" if card.has_std else f", with the preset {JUDGE}")
    return InputError(
        f"The recordings given as {argument('clean')} are noisy for {fraction:.0%} of the time, and training "
        f"on them would teach the model to stop cleaning. Give clean ones, or if you have none, {alone}. "
        "If all of it is signal to keep, train with model.fit, which does not check."
    )


def check_pairs(pairs: Sequence[Segment], preset: PresetName, card: Card) -> None:
    """Refuses pairs that are the wrong way round, and ECG pairs whose reference is noisy too."""
    fraction = _noisy_fraction(pairs, preset) if card.traits.is_heart else None
    if fraction is not None and fraction <= MOST_NOISY:
        return
    if _reference_has_the_noise(pairs, card):
        raise _swapped("noisy", "each clean recording is its noisy partner plus more noise")
    if fraction is not None:
        partners = [replace(pair, signals=pair.signals[:1]) for pair in pairs]
        if _noisy_fraction(partners, preset) <= MOST_NOISY / 2:
            raise _swapped("noisy", "the clean recordings are noisy, and the noisy ones clean")
        raise _too_noisy(fraction, card)


def check_clean_and_noise(
    clean: Sequence[Segment], noise: Sequence[Segment], preset: PresetName, card: Card
) -> None:
    """Refuses clean ECGs that are noisy, or that are the noise while the noise is an ECG."""
    if not card.traits.is_heart:
        return
    of_noise = _judged(_excerpts(noise), JUDGE)
    is_ecg = of_noise.noisy_fraction <= MOST_NOISY and 0 < of_noise.relative_std < SURE
    if is_ecg and _judged(_excerpts(clean), JUDGE).relative_std > UNSURE:
        raise _swapped("noise", "the noise is a clean ECG, and the clean recordings are not")
    if (fraction := _noisy_fraction(clean, preset)) > MOST_NOISY:
        raise _too_noisy(fraction, card)
