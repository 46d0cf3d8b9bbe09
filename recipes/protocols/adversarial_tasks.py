"""The adversarial paper's two tasks: their recordings, their score, and the methods without a network."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denoisezoo.card import Scores
from denoisezoo.catalogue import Preset
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.classical.least_squares import LeastSquaresFilter
from denoisezoo.classical.wavelets import wavelet_denoise
from denoisezoo.datasets import ecg_id, euroc
from denoisezoo.runtime.offline import denoise
from denoisezoo.scoring import snr_db

from ..recipe import Workspace

Pair = tuple[NDArray[Any], NDArray[Any]]  # noisy and clean, each (samples, channels)
Method = Callable[[NDArray[Any]], NDArray[Any]]
# Five training references are artefact, of up to 24 mV RMS. One of them outweighs all the other records.
LARGEST_REFERENCE_MV = 0.5
ECG_ID_RECORDS = {"train": 242, "validation": 29, "test": 39}


@dataclass(frozen=True)
class Task:
    sample_rate: float
    train: Sequence[Pair]
    test: Mapping[str, Sequence[Pair]]  # SNR is pooled within each group
    butterworth: Method
    taps: int  # of the least-squares filter

    def snr_db(self, method: Method) -> dict[str, float]:
        def pooled(pairs: Sequence[Pair]) -> float:
            estimate = np.concatenate([method(noisy) for noisy, _ in pairs])
            return float(snr_db(np.concatenate([clean for _, clean in pairs]), estimate))

        return {group: pooled(pairs) for group, pairs in self.test.items()}

    def least_squares(self, taps: int | None = None) -> Method:
        return LeastSquaresFilter.fit(self.train, taps or self.taps)


# Each makes its method for a task.
BASELINES: dict[str, Callable[[Task], Method]] = {
    "input": lambda task: np.asarray,
    "wavelets": lambda task: wavelet_denoise,
    "butterworth": lambda task: task.butterworth,
    "least_squares": Task.least_squares,
}


@cache
def _flights(space: Workspace) -> dict[str, Pair]:
    examples = space.examples(euroc.Euroc, "all", len(euroc.SEQUENCES))
    return {e["sequence"].decode(): (e["gyro"], e["angular_rate"]) for e in examples}


def euroc_task(space: Workspace, test: Sequence[str] = euroc.TEST) -> Task:
    """Tests on these sequences, and trains on the rest."""
    flights = _flights(space)
    train = [flights[name] for name in euroc.fold(*test)["train"].split("+")]
    bias = np.mean([(noisy - clean).mean(axis=0, dtype=np.float64) for noisy, clean in train], axis=0)

    def low_pass(noisy: NDArray[Any]) -> NDArray[Any]:
        return zero_phase_butterworth(noisy - bias, euroc.SAMPLE_RATE, high_hz=30, order=2)

    return Task(euroc.SAMPLE_RATE, train, {name: [flights[name]] for name in test}, low_pass, taps=31)


@cache
def ecg_id_task(space: Workspace, split: str = "test") -> Task:
    """Tests on the persons of `split`. Settings are chosen on "validation"."""
    train, test = (
        [
            (e["signal"][:, :1], e["signal"][:, 1:])
            for e in space.examples(ecg_id.EcgId, name, ECG_ID_RECORDS[name])
        ]
        for name in ("train", split)
    )
    train = [(noisy, clean) for noisy, clean in train if clean.std() < LARGEST_REFERENCE_MV]
    band_pass = partial(zero_phase_butterworth, sample_rate=ecg_id.SAMPLE_RATE, low_hz=0.5, high_hz=40)
    return Task(ecg_id.SAMPLE_RATE, train, {split: test}, band_pass, taps=4096)


def preset_scores(preset: Preset, task: Task) -> Scores:
    """The mean SNR over the test groups through `denoise`, and each group's own if there are several."""
    methods: dict[str, Method] = {
        preset.card.name: partial(denoise, preset=preset.folder, sample_rate=task.sample_rate)
    }
    scores = {}
    for name, method in (methods | {name: make(task) for name, make in BASELINES.items()}).items():
        groups = task.snr_db(method)
        each = {f"snr_db_{group}": figure for group, figure in groups.items() if len(groups) > 1}
        scores[name] = {"snr_db": float(np.mean(list(groups.values())))} | each
    return scores
