"""The `semantic_pps` preset: the paper's two stages, carried on to more varied signals than the paper's."""

import keras
import numpy as np
from numpy.typing import NDArray

from denoisezoo.card import Scores
from denoisezoo.catalogue import Preset
from denoisezoo.datasets.polynomial_phase_batches import varied_signals
from denoisezoo.datasets.simulators.polynomial_phase import RATE_HZ, SNRS_DB
from denoisezoo.models.layers.overlapping_blocks import HOP
from denoisezoo.models.semantic_pps import semantic_pps
from denoisezoo.training.two_stage import DenoisingStage, SegmentationStage

from .polynomial_phase_study import STEPS, Study, split_of
from .polynomial_phase_training import fit_stage
from .protocols.polynomial_phase import (
    Figures,
    gains_db,
    likeliest_chirps,
    preset_estimate,
    preset_region,
    region_of,
    region_scores,
)
from .recipe import Recipe, Workspace

STRATEGY = "strategy 1"  # the study's winner on its validation split


def train(space: Workspace, seed: int, steps: int) -> tuple[keras.Model, float]:
    """Takes the study's segmenter and denoiser, and trains each for `steps` batches of varied signals."""
    study, folder = Study(space, steps), space.work / "semantic_pps" / f"seed{seed}_steps{steps}"
    segmenter, denoiser = study.segmenter(), study.denoiser(STRATEGY)
    seconds = sum(study.cpu_seconds.values())
    seconds += fit_stage(SegmentationStage(segmenter), varied_signals, seed, steps, folder / "segmenter")
    stage = DenoisingStage(denoiser, segmenter)
    seconds += fit_stage(stage, varied_signals, seed + 1, steps, folder / "denoiser")
    return semantic_pps(denoiser), seconds


def score(preset: Preset, space: Workspace) -> Scores:
    """On the test split of order 2."""
    signals, snrs = split_of(space, 2, "test"), np.array(SNRS_DB)

    def row(gains: Figures, found: NDArray[np.bool_]) -> dict[str, float]:
        f1 = region_scores(signals, found)["F1"]
        return {
            "mean gain, -6 to 8 dB": gains[snrs >= -6].mean(),
            "gain at -10 dB": gains[0],
            "lowest F1, 0 to 8 dB": f1[snrs >= 0].min(),
            "F1 at -6 dB": f1[snrs == -6].item(),
        }

    likeliest = likeliest_chirps(signals)
    gains = gains_db(signals, preset_estimate(preset.folder, signals))
    return {
        preset.card.name: row(gains, preset_region(preset.folder, signals)),
        "maximum likelihood, told the order": row(gains_db(signals, likeliest), region_of(likeliest)),
    }


RECIPE = Recipe(
    card={
        "kind": "chirp",
        "sample_rate": RATE_HZ,
        "alignment": HOP,
        "description": "Complex chirps in white noise: the method of Zhang et al., with narrow networks",
        "training_data": "Simulated polynomial-phase signals of orders 2 to 5 at -8 to 30 dB, and noise",
        "licence": "Apache-2.0",
    },
    seed=7,
    steps=STEPS,
    train=train,
    score=score,
)
