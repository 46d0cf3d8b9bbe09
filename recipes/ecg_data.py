"""The hearts and the noise that the ECG presets train on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from denoisezoo import datasets
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.datasets.challenge_2017 import NOISY
from denoisezoo.datasets.malignant_ventricular_ectopy import ventricular_episodes
from denoisezoo.datasets.pipelines.ecg.mixing import HIGH_PASS_HZ, HeartGroup
from denoisezoo.datasets.pipelines.ecg.noise import RecordedNoise
from denoisezoo.datasets.pipelines.ecg.recorded import Recorded, looped
from denoisezoo.datasets.pipelines.ecg.rhythms import RHYTHMS, Composed, split_into_waves

from .recipe import Workspace

Record = dict[str, Any]
SIMULATED_LEADS, SIMULATED_S = 600, 30  # with seeds from 0 up. Tests and the demo use later seeds
# How many training records each builder must give.
RECORDS = {
    "QtDatabase": 85,
    "MitBihArrhythmia": 25,
    "NoiseStress": 3,
    "Chapman": 848,
    "Ludb": 50,
    "MalignantVentricularEctopy": 7,
    "Challenge2017": 312,
    "EcgNext": 45,
}
LEFT_OUT = b"sele0122"  # its header suggests the patient of the test record sele0121
TRAINING_DATA = (
    "The training splits of PhysioNet's QT, MIT-BIH arrhythmia, noise stress, malignant ventricular ectopy, "
    "LUDB and Challenge 2017 databases (ODC-By 1.0), of Chapman (CC BY 4.0) and of ECGNExT (CC0), "
    "and the project's simulator."
)
LEAD_IN_S = 12  # kept on both sides of a ventricular episode, so that its onset and end are seen


def _ventricular(record: Record) -> Iterator[Recorded]:
    """The record's episodes of tachycardia, flutter and fibrillation. A long one is given in parts."""
    rate, signal = float(record["sample_rate"]), np.nan_to_num(record["signal"])
    margin, longest = round(LEAD_IN_S * rate), round(60 * rate)
    for start, stop in ventricular_episodes(record):
        if stop - start > 3 * rate:
            for at in range(start, stop, longest):
                yield Recorded(signal[max(at - margin, 0) : min(at + longest, stop) + margin], rate)


def _wrist(record: Record) -> Recorded:
    rate, (wrist, reference) = float(record["sample_rate"]), record["signal"].T
    rms = zero_phase_butterworth(reference.astype(float), rate, low_hz=HIGH_PASS_HZ).std()
    return Recorded((np.c_[reference, wrist - reference] / rms).astype(np.float32), rate)


def quieter_half(group: HeartGroup) -> HeartGroup:
    """Keeps the recordings with the least noise of their own, which a network would learn to leave in."""

    def roughness(heart: Any) -> float:
        return float(np.median(np.abs(np.diff(heart.signal, 2, axis=0))) / heart.signal.std())

    return replace(group, hearts=sorted(group.hearts, key=roughness)[: (len(group.hearts) + 1) // 2])


def mixer_settings(
    space: Workspace, sample_rate: float, probabilities: Mapping[str, float], steps: int
) -> dict[str, Any]:
    """Gives the data that an `EcgMixer` takes. `probabilities` names the groups of hearts to draw."""
    simulated = min(SIMULATED_LEADS, steps)  # a short trial run would not use more

    def read(builder: str) -> list[Record]:
        records = space.examples(getattr(datasets, builder), "train", RECORDS[builder])
        return sorted((r for r in records if r["record"] != LEFT_OUT), key=lambda record: record["record"])

    def recorded(record: Record, first_s: float = 0) -> Recorded:
        rate = float(record["sample_rate"])
        return Recorded(record["signal"][round(first_s * rate) :], rate).no_faster_than(sample_rate)

    def simulations(rates_bpm: Sequence[float | None]) -> list[Recorded]:
        leads = (
            datasets.simulate_ecg(SIMULATED_S, sample_rate, seed, None, bpm)
            for seed, bpm in enumerate(rates_bpm)
        )
        return [Recorded(lead.signal.astype(np.float32)[:, None], sample_rate) for lead in leads]

    twelve_leads = [recorded(record) for record in (*read("Chapman"), *read("Ludb"))]
    loops, waves = [*map(looped, twelve_leads)], [*filter(None, map(split_into_waves, twelve_leads))]
    hand_held = read("Challenge2017")
    hearts: dict[str, Sequence[Any]] = {
        "qt": [*map(recorded, read("QtDatabase"))],
        "arrhythmia": [*map(recorded, read("MitBihArrhythmia"))],
        "twelve_leads": loops,
        "small_hearts": loops + simulations([*np.linspace(120, 260, simulated // 10)]),
        "ventricular": [
            part for record in read("MalignantVentricularEctopy") for part in _ventricular(record)
        ],
        # The first seconds of a hand-held recording hold the touch of the fingers.
        "hand_held": [
            looped(recorded(record, 4)) for record in hand_held if record["label"] != NOISY.encode()
        ],
        "composed": [
            Composed(waves, rhythm, sample_rate)
            for rhythm in (*RHYTHMS, "ectopy", "tachycardia", "tachycardia")
        ],
        "simulated": simulations([None] * simulated),
    }
    speeds = {"small_hearts": (1.5, 8), "ventricular": (0.65, 1.6), "twelve_leads": (0.8, 1.5)}
    wrists: dict[str, list[Recorded]] = {}
    for record in read("EcgNext"):
        wrists.setdefault(record["activity"].decode(), []).append(_wrist(record).no_faster_than(sample_rate))
    return {
        "groups": {
            name: HeartGroup(hearts[name], probability, speeds.get(name, HeartGroup.speeds))
            for name, probability in probabilities.items()
        },
        "waves": waves,
        "noise": RecordedNoise({r["record"].decode(): recorded(r) for r in read("NoiseStress")}, wrists),
        "unreadable": [recorded(record) for record in hand_held if record["label"] == NOISY.encode()],
        "sample_rate": sample_rate,
    }
