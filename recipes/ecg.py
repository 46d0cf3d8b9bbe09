"""The recipes of `ecg` and `ecg_live`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import keras
import numpy as np

from denoisezoo.datasets import MitBihArrhythmia, NoiseStress, QtDatabase, simulate_ecg
from denoisezoo.datasets.pipelines.ecg_mixing import EcgMixer, Source
from denoisezoo.models.ecg_live_unet import ecg_live_unet
from denoisezoo.models.ecg_unet import ecg_unet
from denoisezoo.models.live import LiveModel
from denoisezoo.training.losses import negative_snr
from denoisezoo.training.qrs_loss import QrsEnvelopeLoss
from denoisezoo.training.soap import annealed_soap

from .checkpoints import fit_resumably
from .protocols.ecg_scores import score
from .protocols.ecg_stress import Array, records, stress_set
from .recipe import Recipe, Trained, Workspace

SAMPLE_RATE = 250
SIMULATED_LEADS, SIMULATED_S = 2000, 40  # with seeds from 0 up. Tests and the demo use later seeds
CARD = {
    "kind": "ecg",
    "sample_rate": SAMPLE_RATE,
    "training_data": "The training splits of PhysioNet's QT, MIT-BIH arrhythmia and MIT-BIH noise stress "
    "databases (ODC-By 1.0), and the project's simulator.",
    "licence": "Apache-2.0",
}


@dataclass(frozen=True)
class Stage:
    """One rise and fall of the learning rate."""

    steps: int
    peak_rate: float
    envelope_weight: float = 0.0  # of `QrsEnvelopeLoss`
    mixing: Mapping[str, float] = field(default_factory=dict)  # shares for `EcgMixer`
    hearts: tuple[float, float, float] = (0.47, 0.31, 0.22)  # shares of `training_leads`


def _sources(builder: type, space: Workspace) -> dict[str, Source]:
    chosen = records(builder, "train", space)
    return {r["record"].decode(): Source(r["signal"], float(r["sample_rate"])) for r in chosen}


def training_leads(space: Workspace, simulated: int) -> list[list[Source]]:
    """QT records, arrhythmia records and simulated leads."""
    leads = (simulate_ecg(SIMULATED_S, SAMPLE_RATE, seed).signal for seed in range(simulated))
    return [
        *(list(_sources(builder, space).values()) for builder in (QtDatabase, MitBihArrhythmia)),
        [Source(lead.astype(np.float32)[:, None], SAMPLE_RATE) for lead in leads],
    ]


def _validation(space: Workspace) -> Callable[[keras.Model], dict[str, float]]:
    held_out = stress_set("qt", "validation", space)

    def validate(model: keras.Model) -> dict[str, float]:
        def method(cuts: Array, sample_rate: float) -> Array:
            return model.predict(cuts.T[..., None], batch_size=12, verbose=0)[..., 0].T

        snr = {
            kind: held_out.snr_db(method(held_out.noisy(kind, 0), SAMPLE_RATE)) for kind in held_out.noises
        }
        snr["as_recorded"] = held_out.snr_db(method(held_out.recorded, SAMPLE_RATE))
        return {f"validation_{name}_db": figure for name, figure in snr.items()}

    return validate


def train_in_stages(
    model: keras.Model,
    shapes: Sequence[tuple[int, int]],
    stages: Sequence[Stage],
    space: Workspace,
    seed: int,
    steps: int,
) -> Trained:
    """`shapes` are the (windows, samples) of the batches, in a cycle. The stages shrink to `steps` in all."""
    planned = np.cumsum([0, *(stage.steps for stage in stages)])
    leads, validate, seconds = training_leads(space, min(SIMULATED_LEADS, steps)), _validation(space), 0.0
    noises = _sources(NoiseStress, space)
    for index, (stage, count) in enumerate(zip(stages, np.diff(planned * steps // planned[-1]), strict=True)):
        if not count:
            continue
        weight = stage.envelope_weight
        loss = QrsEnvelopeLoss(SAMPLE_RATE, weight) if weight else negative_snr
        model.compile(annealed_soap(stage.peak_rate, int(count)), loss, jit_compile=False)
        hearts = list(zip(leads, stage.hearts, strict=True))
        mixer = EcgMixer(hearts, noises, SAMPLE_RATE, isinstance(model, LiveModel), **stage.mixing)
        folder = space.work / model.name / f"stage{index + 1}"
        batches_from = partial(mixer.dataset, shapes, seed + index)
        seconds += fit_resumably(model, batches_from, int(count), folder, 1000, validate)
    return model, seconds


# The odd lengths teach the ends of recordings, and the short ones short recordings.
SHAPES = [*[(16, 4096)] * 8, (16, 3400), *[(16, 4096)] * 8, (24, 1500), (16, 3900), (32, 500)]
STAGES = [
    Stage(34_000, 2.5e-3),
    Stage(3500, 5e-4, envelope_weight=0.5, mixing={"heavy_motion": 0.27, "faint_hum": 0.25}),
    Stage(
        18_000,
        1.3e-3,
        envelope_weight=0.35,
        mixing={"heavy_motion": 0.2, "recorded_only": 0.55, "faint_hum": 0.2},
        hearts=(0.42, 0.43, 0.15),
    ),
]


def train_ecg(space: Workspace, seed: int, steps: int) -> Trained:
    return train_in_stages(ecg_unet(SAMPLE_RATE, name="ecg"), SHAPES, STAGES, space, seed, steps)


LIVE_STAGES = [
    Stage(18_000, 3e-3),
    Stage(10_000, 1.5e-3, mixing={"recorded_only": 0.4}, hearts=(0.42, 0.43, 0.15)),
]


def train_ecg_live(space: Workspace, seed: int, steps: int) -> Trained:
    return train_in_stages(
        ecg_live_unet(SAMPLE_RATE, name="ecg_live"), [(12, 4096)], LIVE_STAGES, space, seed, steps
    )


RECIPES = {
    "ecg": Recipe(
        card=CARD
        | {"description": "Removes wander, electrode motion, muscle and white noise and hum from any lead."},
        seed=1,
        steps=sum(stage.steps for stage in STAGES),
        train=train_ecg,
        score=score,
    ),
    "ecg_live": Recipe(
        card=CARD
        | {"description": "Cleans a lead as it arrives, under half a second late. Fits a microcontroller."},
        seed=1,
        steps=sum(stage.steps for stage in LIVE_STAGES),
        train=train_ecg_live,
        score=score,
    ),
}
