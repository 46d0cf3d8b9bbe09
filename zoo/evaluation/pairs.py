"""Scores a preset on a user's own pairs, beside the classical baselines. It never imports TensorFlow."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ..card import Card, Scores
from ..catalogue import PresetName, find_preset
from ..classical.baselines import BASELINES, Case, Method, Signal
from ..errors import InputError
from ..recordings.signal_columns import Wanted
from ..runtime.conversion import bridged
from ..runtime.levels import measure_level
from ..runtime.offline import denoise
from ..units import Unit
from .segments import Segment, check_scale, cleaned_channels
from .user_recordings import Data, Reader

SHORTEST_STRETCH = 64  # samples
LARGEST_DB = 120  # beyond single precision, and it keeps a perfect match finite


def _filled(signal: Signal, card: Card) -> Signal:
    if (known := np.isfinite(signal)).all():
        return signal
    level = measure_level(signal, card, 1)
    return np.where(
        known, signal, level.from_model(np.concatenate(list(bridged(signal, level)))) + level.offset
    )


def _db(power: Signal, error: Signal) -> Signal:
    return 10 * np.log10(power / (error + power * 10 ** (-LARGEST_DB / 10)))


def _lead_by_lead(case: Case) -> list[Case]:
    noisy, clean, rate = case
    return [(noisy[:, [lead]], clean[:, [lead]], rate) for lead in range(noisy.shape[1])]


class Scorer:
    """Scores methods on the samples that both signals of a pair have."""

    def __init__(self, pairs: Sequence[Segment], card: Card) -> None:
        self.card, self._cleaned = card, cleaned_channels(card)
        self._cases: list[Case] = []
        self._known, powers, lengths = [], list[float](), list[int]()
        for track, rate in ((track, segment.rate) for segment in pairs for track in segment.tracks(card)):
            known = np.asarray(np.isfinite(track).all(axis=0))  # (samples, channels)
            if not card.lead_range:  # a gap in one lead hides no other, but axes count together
                known &= known.all(axis=1, keepdims=True)
            known &= known.sum(axis=0) >= SHORTEST_STRETCH
            if not known.any():
                continue
            for lead in np.flatnonzero(known.any(axis=0)) if card.traits.zero_baseline else ():
                # From the median, so that a flat reference comes to exactly zero.
                track[..., lead] -= np.median(track[1, known[:, lead], lead])
                track[..., lead] -= track[1, known[:, lead], lead].mean()
            self._cases.append((track[0], track[1], rate))
            self._known.append(known)
            powers.extend(energies := self._energies(track[1], known))
            lengths.extend(known.sum(axis=0)[: len(energies)])
        self._powers, self._lengths = np.array(powers), np.array(lengths)
        if not self._cases:
            raise InputError(
                f"Scoring needs stretches of {SHORTEST_STRETCH} samples without gaps. Give longer ones."
            )
        if not self._powers.any():
            raise InputError("The clean signal is flat, so there is no SNR to measure. Check its columns.")

    def _energies(self, track: Signal, known: NDArray[np.bool_]) -> Signal:
        """Sums the squares of a track's known samples, or of each of its simultaneous leads'."""
        squares = np.square(np.where(known, track, 0)[:, self._cleaned]).sum(axis=0)
        return squares if self.card.lead_range else squares.sum(keepdims=True)

    def _row(self, estimates: Iterator[Signal]) -> dict[str, float]:
        errors = np.concatenate(
            [
                self._energies(estimate - clean, known)
                for estimate, (_, clean, _), known in zip(estimates, self._cases, self._known, strict=True)
            ]
        )
        has_signal = self._powers > 0
        each = _db(self._powers[has_signal], errors[has_signal])
        return {
            "snr_db": float(_db(self._powers.sum(), errors.sum())),
            "mean_snr_db": float(np.average(each, weights=self._lengths[has_signal])),
        }

    def score(self, method: Method) -> dict[str, float]:
        """The pooled SNR, and the mean of each track's own, which no one artefact can swamp."""
        return self._row(method(noisy, rate) for noisy, _, rate in self._cases)

    def errors_in_deviations(self, method: Callable[[Signal, float], tuple[Signal, Signal]]) -> Signal:
        """Divides each error by the standard deviation that `method` predicts, in all but flat references."""
        ratios = []
        for (noisy, clean, rate), known in zip(self._cases, self._known, strict=True):
            estimate, std = method(noisy, rate)
            ratios.append((np.abs(estimate - clean) / std)[known & clean.any(axis=0, where=known)])
        return np.concatenate(ratios)

    def baselines(self) -> Scores:
        cases = [
            (_filled(noisy, self.card), _filled(clean, self.card), rate) for noisy, clean, rate in self._cases
        ]
        parts = [_lead_by_lead(case) if self.card.lead_range else [case] for case in cases]
        scores = {"input": self.score(lambda noisy, rate: noisy)}
        for name, settings in BASELINES[self.card.kind].items():
            rows = [
                self._row(np.hstack([method(noisy, rate) for noisy, _, rate in own]) for own in parts)
                for method in settings([*chain(*parts)], self.card)
            ]
            if rows:
                scores[name] = {measure: max(row[measure] for row in rows) for measure in rows[0]}
        return scores


def evaluate(
    preset: PresetName,
    noisy: Data,
    clean: Data,
    sample_rate: float | None = None,
    *,
    unit: Unit = None,
    noisy_columns: Wanted | None = None,
    clean_columns: Wanted | None = None,
) -> Scores:
    """Scores a preset on your own noisy and clean pairs, beside the input and classical baselines.

    Args:
        preset: a shipped preset's name, or a preset folder.
        noisy, clean: two arrays of (samples,) or (samples, columns), two recordings, files or folders, or
            two lists of these. For pairs within files, give the same files twice, and the columns of each.
        sample_rate, unit: the arrays' rate in Hz, and a gyroscope's unit. They replace what files state.
        noisy_columns, clean_columns: the files' columns, by name or by number from 1.

    Returns:
        For each method, `snr_db` pooled over all samples, and `mean_snr_db`, the mean over leads or axes.

    Raises:
        InputError: if a pair differs in length, rate, gaps or unit, or the reference is flat.

    Example:
        >>> dz.evaluate("ecg", noisy, clean, sample_rate=250)["ecg"]["snr_db"]
    """
    found = find_preset(preset)
    card = found.card
    pairs = Reader(card, sample_rate, unit).pairs(noisy, clean, noisy_columns, clean_columns)
    check_scale(pairs, card)

    def own(track: Signal, rate: float) -> Signal:
        return denoise(track.view(complex) if card.traits.is_complex else track, found.folder, rate).view(
            float
        )

    scorer = Scorer(pairs, card)
    baselines = scorer.baselines()
    return {f"preset {card.name}" if card.name in baselines else card.name: scorer.score(own)} | baselines
