"""Draws several simultaneous leads of one heart, and puts noise on their electrodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...simulators.random_draws import Rng, log_uniform
from .electrodes import TWELVE_LEADS
from .mixing import EcgMixer, Example, HeartGroup
from .noise import at_snr, hum, synthetic
from .window import Array, Excerptable, Window, standardised

TWO_LEAD_GROUPS = ("qt", "arrhythmia")


@dataclass(frozen=True)
class LeadMixer(EcgMixer):
    """An `EcgMixer` for 2 to 16 leads. Their clean RMS is 1 over all leads together.

    Batches of many leads have few windows, so only every third batch starts with twins.
    """

    loose_electrodes: float = 0.28  # how often only one or two electrodes of three or more leads are noisy
    # How often a loose electrode's noise is of any kind, in place of the stress records' on a clean heart.
    varied_electrodes: float = 0.0

    def _group(self, rng: Rng, count: int) -> HeartGroup:
        """The two-lead databases fill most windows of two leads, and few of the others."""
        factor = 1 if count == 2 else 0.03
        odds = np.array(
            [g.probability * factor ** (name in TWO_LEAD_GROUPS) for name, g in self.groups.items()]
        )
        return list(self.groups.values())[rng.choice(len(odds), p=odds / odds.sum())]

    def _leads(self, window: Window, heart: Excerptable, count: int) -> Array:
        """Recorded leads in a random order, then blends of them. The limb leads keep their relations."""
        rng, channels = window.rng, heart.channels
        blends = rng.normal(size=(count, channels)) / np.sqrt(channels)
        if window.chance(0.25 if channels == 2 else 0.1):
            return blends
        gains = np.where(np.arange(channels) < 6, 1, rng.lognormal(0, 0.25, channels))
        leads = np.vstack([rng.permutation(np.diag(gains)), blends])[:count]
        return leads * rng.choice([-1, 1], (count, 1)) if channels == 2 or window.chance(0.3) else leads

    def _alike(self, window: Window, count: int) -> Array:
        """Independent recorded noises of one kind, or each a mix of all three, at unit RMS."""
        kinds = (
            list(self.noise.stress) if window.chance(0.28) else [window.pick(("bw", "em", "em", "ma", "ma"))]
        )
        noises = np.sum([[self.noise.of_kind(window, kind) for _ in range(count)] for kind in kinds], axis=0)
        return standardised(noises) * window.rng.lognormal(0, window.rng.choice([0, 0.6]), (count, 1))

    def _any_loose_electrode(self, window: Window, paths: Array, device_rate: float) -> Array:
        """Noise of any kind from one source, often with faint noise from the rest.

        Without this, a network takes any unfamiliar wave that several leads share for the heart's.
        """
        rng, draw = window.rng, window.rng.random()
        if draw < 0.3:
            noise = self._alike(window, 1)[0]
        elif draw < 0.65:
            parts = [standardised(synthetic(window, [kind])) for kind in ("wander", "motion", "muscle")]
            noise = rng.lognormal(0, 1, 4) @ [*parts, hum(window, device_rate) * window.chance(0.5)]
        else:
            noise = self.noise.draw(window, device_rate)
        # A limb's electrode reaches the most leads, and is the hardest to learn.
        reach = np.sum(paths.astype(float) ** 2, axis=0)
        path = paths[:, rng.choice(len(reach), p=reach / reach.sum())]
        if window.chance(0.15):  # an electrode that every lead shares
            path = paths @ rng.normal(1, rng.choice([0, 1]), len(reach))
        loose = at_snr(np.outer(path, noise).ravel(), rng.uniform(-12, 8))
        faint = at_snr((paths @ self._alike(window, len(reach))).ravel(), rng.uniform(12, 35))
        return (loose + faint * window.chance(0.5)).reshape(len(paths), -1).astype(np.float32)

    def _noise(
        self, window: Window, leads: Array, clean: Array, device_rate: float, lowest_snr_db: float | None
    ) -> Array:
        rng, draw = window.rng, window.rng.random()
        on_electrodes = leads.shape[1] == len(TWELVE_LEADS) and window.chance(0.8)
        # (leads, sources of noise). A source is an electrode, or else a lead's own, to the lead's size.
        sizes = np.sqrt(np.mean(clean.reshape(-1, *clean.shape[-2:])[0] ** 2, axis=1)) ** rng.choice(
            [0, 1, 1]
        )
        paths = leads @ TWELVE_LEADS if on_electrodes else np.diag(sizes + 1e-3)
        paths = paths[:, np.abs(paths).max(axis=0) > 1e-9].astype(np.float32)
        count = paths.shape[1]
        if lowest_snr_db is not None:
            noise, snr_db = paths @ self._alike(window, count), lowest_snr_db + rng.uniform(0, 16)
        elif draw < (0.78 - self.loose_electrodes if len(leads) > 2 else 0.68):
            noise, snr_db = paths @ self._alike(window, count), rng.uniform(-8, 11 if on_electrodes else 15)
        elif draw < 0.78 and self.varied_electrodes and window.chance(self.varied_electrodes):
            return self._any_loose_electrode(window, paths, device_rate)
        elif draw < 0.78:  # one or two loose electrodes
            loose = rng.permutation(count)[: 1 + window.chance(0.2)]
            noise = paths[:, loose] @ self._alike(window, len(loose))
            snr_db = rng.uniform(-10, 4)
        elif draw < 0.82:  # hum reaches every lead
            noise, snr_db = (
                np.outer(paths @ rng.normal(size=count), hum(window, device_rate)),
                rng.uniform(-15, 14),
            )
        else:
            noisy = rng.permutation(count)[: rng.integers(count) + 1]
            return paths[:, noisy] @ np.array(
                [self.noise.draw(window, device_rate) for _ in noisy], np.float32
            )
        return (noise * (10 ** (-snr_db / 20) / (np.sqrt(np.mean(noise**2)) + 1e-9))).astype(np.float32)

    def _drawn(self, window: Window, count: int, device_rate: float, as_twins: bool) -> Example:
        """Now and then a lead is flat, on the rail, missing or clipped. What it lacks is not wanted."""
        example, rng = super()._drawn(window, count, device_rate, as_twins), window.rng
        if not window.chance(0.12):
            return example
        noisy, clean = np.array(example.noisy), np.array(example.clean)
        for lead in rng.integers(count, size=1 + window.chance(0.25)):
            given, wanted = noisy[..., lead, :], clean[..., lead, :]
            if window.chance(0.2):
                limits = np.quantile(given, rng.uniform([0, 0.7], [0.2, 1]))
                wanted[...] = np.clip(wanted, *(limits - np.mean(given - wanted)))
                given[...] = np.clip(given, *limits)
            else:
                is_off = window.episode(0.5, 30, 1e-3) > 0.5
                given[..., is_off] = rng.choice([0, 0, -1, 1]) * log_uniform(rng, 2, 60)
                wanted[..., is_off] = 0
        return example._replace(noisy=noisy, clean=clean)

    def batch(self, seed: int, step: int, shapes: Sequence[tuple[int, int, int]]) -> NDArray[np.float32]:
        return EcgMixer.batch(replace(self, twins=0) if step % 3 else self, seed, step, shapes)
