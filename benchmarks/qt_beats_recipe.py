"""The QT beats protocol (Romero et al., 2021), and the recipe of its two models."""

from functools import partial

import keras
import numpy as np
from beat_mixing import (
    RATIO_PERCENT,
    BeatMixer,
    Windows,
    consecutive_chunks,
    with_noise,
)
from beat_unet import beat_unet
from keras import ops
from numpy.typing import NDArray

from denoisezoo.card import Scores
from denoisezoo.catalogue import Preset
from denoisezoo.datasets import NoiseStress, QtBeats
from denoisezoo.datasets.pipelines.stepwise import stepwise
from denoisezoo.datasets.qt_beats import SAMPLE_RATE, SAMPLES
from denoisezoo.models.layers.frames import Tensor
from denoisezoo.recipes.checkpoints import fit_resumably
from denoisezoo.recipes.recipe import Recipe, Workspace
from denoisezoo.runtime.offline import denoise
from denoisezoo.training.soap import annealed_soap

TRAINING = ("train", "validation")  # the protocol trains on all that it does not test on
RECORDS = {"train": 85, "validation": 6, "test": 14}
RATIO_SEED, BATCH = 1234, 64


def _beats(splits: tuple[str, ...], space: Workspace) -> list[Windows]:
    found = [sorted(space.examples(QtBeats, s, RECORDS[s]), key=lambda e: e["record"]) for s in splits]
    return [record["beats"] for of_split in found for record in of_split]


def _wander(splits: tuple[str, ...], channel: int, space: Workspace) -> NDArray[np.float32]:
    parts = (r for split in splits for r in space.examples(NoiseStress, split) if r["record"] == b"bw")
    return np.concatenate([part["signal"][:, channel] for part in parts])


def held_out_pairs(version: int, space: Workspace) -> tuple[Windows, Windows]:
    """The test set, noisy then clean. Version 1 trains on channel 0's noise and is tested on channel 1's."""
    clean, trained_on = np.concatenate(_beats(("test",), space)), sum(map(len, _beats(TRAINING, space)))
    ratios = np.random.RandomState(RATIO_SEED).randint(*RATIO_PERCENT, trained_on + len(clean)) / 100
    chunks = consecutive_chunks(_wander(("test",), 2 - version, space), len(clean))
    return with_noise(clean, chunks, ratios[trained_on:]), clean


def beat_scores(clean: Windows, estimate: Windows) -> dict[str, float]:
    """Means over beats. As published, PRD divides by the estimate's energy about the references' mean."""
    error = (estimate - clean).astype(float)
    ssd, lengths = np.sum(error**2, axis=1), np.linalg.norm([clean, estimate], axis=2)
    measures = {
        "ssd": ssd,
        "mad": np.abs(error).max(axis=1),
        "prd": 100 * np.sqrt(ssd / np.sum((estimate - clean.mean()) ** 2, axis=1)),
        "cosine": np.sum(clean * estimate, axis=1) / lengths.prod(axis=0),
    }
    return {name: float(values.mean()) for name, values in measures.items()}


def _loss(clean: Tensor, estimate: Tensor) -> Tensor:
    """SSD, a little compressed, and MAD, both for a beat of unit height."""
    error = (estimate - clean) / (ops.max(clean, 1, keepdims=True) - ops.min(clean, 1, keepdims=True))
    return 10 * (ops.sum(error**2, (1, 2)) + 0.02) ** 0.7 + 20 * ops.max(ops.abs(error), (1, 2))


def _train(version: int, space: Workspace, seed: int, steps: int) -> tuple[keras.Model, float]:
    beats = _beats(TRAINING, space)
    record_of = np.repeat(np.arange(len(beats)), [len(of_record) for of_record in beats])
    mixer = BeatMixer(np.concatenate(beats), record_of, _wander(TRAINING, version - 1, space))
    model = beat_unet(name=f"qt_beats_{version}")
    model.compile(annealed_soap(3e-3, steps), _loss, jit_compile=False)
    batches_from = partial(stepwise, lambda step: mixer.batch(seed, step, BATCH))
    return model, fit_resumably(model, batches_from, steps, space.work / model.name, 2000)


def _score(version: int, preset: Preset, space: Workspace) -> Scores:
    noisy, clean = held_out_pairs(version, space)
    estimate = denoise(noisy.ravel(), preset.folder, SAMPLE_RATE).reshape(-1, SAMPLES)
    return {preset.card.name: beat_scores(clean, estimate)}


def recipe(version: int) -> Recipe:
    card = {
        "kind": "ecg",
        "sample_rate": SAMPLE_RATE,
        "alignment": SAMPLES,
        "description": f"For version {version} of the QT beats benchmark alone: "
        f"a beat per {SAMPLES} samples.",
        "training_data": "The beats of 91 records of PhysioNet's QT database, and the first half of channel "
        f"{version - 1} of the MIT-BIH noise stress database's wander (ODC-By 1.0).",
        "licence": "Apache-2.0",
    }
    return Recipe(card, version, 14_000, partial(_train, version), partial(_score, version))
