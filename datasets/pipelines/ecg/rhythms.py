"""Rare and dangerous rhythms, put together from the real P waves and beats of ordinary recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...simulators.random_draws import Rng, log_uniform
from .recorded import Recorded, qrs_onsets, without_line
from .window import Array

ATRIAL_S, LONGEST_BEAT_S = 0.24, 0.6  # before and after the onset of a QRS complex
Times = list[float]


@dataclass(frozen=True)
class Waves:
    """One heart's beats, each split in two. Every part is (samples, channels), and zero at both ends."""

    atrial: Sequence[Array]  # P wave and PR segment
    ventricular: Sequence[Array]  # QRS complex and T wave
    interval_s: float


def split_into_waves(ecg: Recorded) -> Waves | None:
    """Gives None unless the rhythm is regular and slow enough to part T from P, with like P waves."""
    onsets, rate = qrs_onsets(ecg), ecg.sample_rate
    intervals, before = np.diff(onsets), round(ATRIAL_S * rate)
    if len(onsets) < 5 or intervals.min() < 0.68 * rate or np.ptp(intervals) > 0.3 * intervals.mean():
        return None
    after = min(round(LONGEST_BEAT_S * rate), intervals.min() - before)
    atrial = np.array([without_line(ecg.signal[at - before : at]) for at in onsets[1:]])
    if np.mean(atrial.mean(axis=0) ** 2) < 0.6 * np.mean(atrial**2):
        return None
    atrial = ndimage.gaussian_filter1d(atrial, 0.005 * rate, axis=1, mode="constant")  # less of its noise
    ventricular = [without_line(ecg.signal[at : at + after]) for at in onsets[:-1]]
    return Waves(list(atrial), ventricular, float(intervals.mean() / rate))


def _stretched(part: Array, factor: float) -> Array:
    position = np.arange(0, len(part) - 1, 1 / factor, dtype=np.float32)
    index, fraction = position.astype(int).clip(0, len(part) - 2), (position % 1)[:, None]
    return part[index] * (1 - fraction) + part[index + 1] * fraction


class _Score:
    """One excerpt while it is put together. A wave's time is that of the QRS onset that it belongs to."""

    def __init__(self, rng: Rng, samples: int, rate: float, leads: Array, own: Waves, other: Waves) -> None:
        self.rng, self.samples, self.rate, self.leads = rng, samples, rate, leads
        self.own, self.other, self.seconds = own, other, samples / rate
        self.p_height = log_uniform(rng, 0.8, 2.2) * (1 if rng.random() < 0.9 else -1)

    def regular(self, interval_s: float) -> Times:
        count = int(self.seconds / interval_s) + 4
        sway = self.rng.uniform(0, 0.06) * np.sin(self.rng.uniform(0.8, 2) * np.arange(count))
        steps = interval_s * (1 + (sway + self.rng.normal(0, 0.012, count)) * (self.rng.random() < 0.8))
        return list(np.cumsum(steps) - interval_s * self.rng.uniform(1, 2))

    def placed(self, parts: Sequence[Array], times: Times, early_s: float = 0.0) -> Array:
        """Sums random ones of `parts`, each (samples, leads), at the given times."""
        total = np.zeros((self.samples, len(self.leads)), np.float32)
        for time_s, index in zip(times, self.rng.integers(len(parts), size=len(times)), strict=True):
            start = round((time_s - early_s) * self.rate)
            if -len(parts[index]) < start < self.samples:
                part = parts[index][max(-start, 0) : self.samples - start]
                total[max(start, 0) :][: len(part)] += part
        return total

    def p_waves(self, times: Times) -> Array:
        return self.placed([p @ self.leads.T * self.p_height for p in self.own.atrial], times, ATRIAL_S)

    def beats(self, times: Times) -> Array:
        return self.placed([beat @ self.leads.T for beat in self.own.ventricular], times)

    def wide_beats(self, times: Times) -> Array:
        """Another heart's beats, with the QRS widened and the T wave against it, as from the ventricles."""
        rng, split = self.rng, round(0.11 * self.rate)
        widening, shortening, height = rng.uniform(1.3, 2.3), rng.uniform(0.55, 0.9), log_uniform(rng, 0.6, 2)
        weights = (self.leads[:, rng.permutation(self.leads.shape[1])] * height * rng.choice([-1, 1])).T
        against, parts = rng.uniform(0, 1.2), []
        for beat in (beat @ weights for beat in self.other.ventricular[:3]):
            qrs, rest = _stretched(beat[:split], widening), _stretched(beat[split - 1 :], shortening)
            t_wave = np.sin(np.linspace(0, np.pi, len(rest))) ** 1.5
            parts.append(np.concatenate([qrs, rest - against * np.outer(t_wave, qrs.mean(axis=0))]))
        return self.placed(parts, times)

    def spikes(self, times: Times, early_s: float) -> Array:
        """Pacing spikes, whose height varies as it does when they fall between samples."""
        shape = np.array([1, self.rng.uniform(-0.5, 0.8), self.rng.uniform(-0.2, 0.1)])
        heights = self.leads @ self.rng.normal(0, log_uniform(self.rng, 0.15, 2.5), self.leads.shape[1])
        parts = [np.outer(shape, heights) * self.rng.uniform(0.5, 1) for _ in range(4)]
        return self.placed(parts, times, early_s)

    def complete_block(self) -> tuple[Array, Array]:
        interval_s = self.own.interval_s * self.rng.uniform(0.85, 1.7)
        atrial_s = np.clip(interval_s * self.rng.uniform(0.35, 0.95), 0.4, 1.2)
        beats = (self.beats if self.rng.random() < 0.7 else self.wide_beats)(self.regular(interval_s))
        if self.rng.random() < 0.25:  # a pacemaker drives the ventricles
            times = self.regular(interval_s)
            beats = self.wide_beats(times) + self.spikes(times, 0.004)
        return beats, self.p_waves(self.regular(atrial_s))

    def second_degree_block(self) -> tuple[Array, Array]:
        """Beats are dropped now and then, in a fixed ratio, or in a run. The PR interval may grow first."""
        rng, times = self.rng, self.regular(self.own.interval_s * self.rng.uniform(0.75, 1.05))
        index = np.arange(len(times))
        first = rng.integers(len(times) // 4, 3 * len(times) // 4)
        is_blocked = [
            (index == first) | (rng.random(len(times)) < 0.06),
            index % rng.integers(2, 6) == 0,
            (index >= first) & (index < first + rng.integers(2, 6)),
        ][rng.choice(3, p=[0.65, 0.2, 0.15])]
        growth_s = rng.uniform(0.02, 0.06) * (rng.random() < 0.25)
        delays = np.minimum(index - np.maximum.accumulate(index * is_blocked), 4) * growth_s
        conducted = np.array(times)[~is_blocked]
        beats = self.p_waves(list(conducted)) + self.beats(list(conducted + delays[~is_blocked]))
        return beats, self.p_waves(list(np.array(times)[is_blocked]))

    def ectopy(self) -> tuple[Array, Array]:
        """Ventricular beats alone or in runs, some of which last."""
        rng, interval_s, now = self.rng, self.own.interval_s * self.rng.uniform(0.75, 1), -1.0
        how_often, run_interval_s = rng.uniform(0.05, 0.4), rng.uniform(0.22, 0.5)
        longest_run, normal, ventricular = rng.choice([1, 1, 3, 12, 80]), [], list[float]()
        while now < self.seconds:
            normal.append(now := now + interval_s * rng.normal(1, 0.02))
            if rng.random() < how_often:
                steps = run_interval_s * rng.normal(1, 0.03, rng.integers(longest_run) + 1)
                ventricular += list(now + 0.6 * interval_s - steps[0] + np.cumsum(steps))
                now = ventricular[-1] + 0.3 * interval_s
        return self.p_waves(normal) + self.beats(normal), self.wide_beats(ventricular)

    def tachycardia(self) -> tuple[Array, Array]:
        """Ventricular tachycardia or flutter that leaves no baseline, throughout or from some moment on.

        The training set has only seven such hearts, so the cycle is made of random harmonics.
        """
        rng, time_s, harmonics = self.rng, np.arange(self.samples) / self.rate, np.arange(1, 8)

        def drift(depth: float, every_s: float) -> Array:
            knots = np.arange(0, self.seconds + every_s, every_s)
            return np.exp(np.interp(time_s, knots, rng.normal(0, depth, len(knots))))

        disorder = rng.choice([0.05, 0.2, 1]) * rng.uniform(0.3, 1)
        turns = np.cumsum(log_uniform(rng, 1.9, 6) * drift(0.2 * disorder, 0.4)) / self.rate
        phases = (2 * np.pi * np.outer(turns, harmonics) % (2 * np.pi)).astype(np.float32)
        shapes = rng.normal(size=(14, 3)) * np.tile(harmonics, 2)[:, None] ** -rng.uniform(1, 3)
        axes = np.hstack([np.cos(phases), np.sin(phases)]) @ shapes
        axes *= np.column_stack([drift(0.6 * disorder, rng.uniform(0.5, 2)) for _ in range(3)])
        episode = axes @ (self.leads @ rng.normal(size=(self.leads.shape[1], 3))).T
        times = self.regular(self.own.interval_s)
        normal = self.p_waves(times) + self.beats(times)
        episode *= log_uniform(rng, 0.7, 6) * normal.std() / (episode.std() + 1e-9)
        start_s = rng.uniform(0, 0.7 * self.seconds) if rng.random() < 0.4 else -1
        stop_s = start_s + rng.uniform(2, 12) if rng.random() < 0.25 else np.inf
        inside = np.clip(np.minimum(time_s - start_s, stop_s - time_s) / 0.1, 0, 1)[:, None]
        return (normal * (1 - inside) + episode * inside).astype(np.float32), np.zeros_like(normal)

    def pacing(self) -> tuple[Array, Array]:
        """Spikes before the P waves, the beats or both. Some may fail to capture."""
        times = self.regular(self.rng.uniform(0.6, 1.1))
        captured = [time_s for time_s in times if self.rng.random() < 0.93]
        if self.rng.random() < 0.3:
            return self.p_waves(captured) + self.beats(captured), self.spikes(times, ATRIAL_S - 0.05)
        spikes = self.spikes(times, self.rng.uniform(0, 0.02))
        if self.rng.random() < 0.5:
            return self.wide_beats(captured), spikes
        return self.p_waves(times) + self.wide_beats(captured), spikes + self.spikes(times, ATRIAL_S - 0.05)

    def local_change(self) -> tuple[Array, Array]:
        """An ST shift or a Q wave that only one or two leads show, throughout or from some beat on."""
        rng, times = self.rng, self.regular(self.own.interval_s)
        if rng.random() < 0.6:
            knots_s = np.cumsum([0, *rng.uniform([0.04, 0.02, 0.08, 0.05], [0.08, 0.04, 0.2, 0.12])])
            shape = np.interp(np.arange(0, knots_s[-1], 1 / self.rate), knots_s, [0, 0, 1, 1, 0])
        else:
            shape = 1.5 * np.hanning(round(rng.uniform(0.03, 0.06) * self.rate))
        heights = np.zeros(len(self.leads))
        heights[rng.integers(len(heights), size=rng.integers(1, 3))] = rng.choice([-1, 1]) * rng.uniform(
            0.08, 0.3
        )
        changed = times[rng.integers(len(times) // 2) * (rng.random() < 0.3) :]
        return self.p_waves(times) + self.beats(times), self.placed([np.outer(shape, heights)], changed)


RHYTHMS = ("complete_block", "second_degree_block", "ectopy", "tachycardia", "pacing", "local_change")


@dataclass(frozen=True)
class Composed:
    """One of `RHYTHMS`, made anew for each excerpt from the waves of a random heart.

    An excerpt is (2, leads, samples): the rhythm, then its twin, which lacks only the finding. The finding is
    the P waves that no beat follows, the ventricular beats, the spikes or the local change.
    A tachycardia is its own twin.
    """

    hearts: Sequence[Waves]
    rhythm: str
    sample_rate: float

    @property
    def channels(self) -> int:
        return self.hearts[0].atrial[0].shape[1]

    def excerpt(self, rng: Rng, samples: int, leads: Array) -> Array:
        own, other = (self.hearts[index] for index in rng.integers(len(self.hearts), size=2))
        rest, finding = getattr(_Score(rng, samples, self.sample_rate, leads, own, other), self.rhythm)()
        # Between the waves there would be nothing at all, which would give them away.
        floor = rng.standard_normal((samples + 1, self.channels), np.float32) @ leads.T
        rest += (floor[1:] + floor[:-1]) * log_uniform(rng, 3e-4, 4e-3)
        return np.stack([(rest + finding).T, rest.T])
