"""The recipe of `semantic_pps`, and how either stage of the polynomial-phase paper's method is trained."""

from collections.abc import Callable
from functools import partial

import keras

from denoisezoo.datasets.polynomial_phase_batches import DrawPairs, batches, varied_signals, with_fresh_noise
from denoisezoo.datasets.simulators.polynomial_phase import RATE_HZ
from denoisezoo.models.layers.overlapping_blocks import HOP
from denoisezoo.models.semantic_denoiser import CONNECTIONS, semantic_denoiser
from denoisezoo.models.semantic_pps import semantic_pps
from denoisezoo.models.vgg_encoder_decoder import vgg_encoder_decoder
from denoisezoo.training.soap import Soap, warm_up_and_decay
from denoisezoo.training.two_stage import DenoisingStage, SegmentationStage

from .checkpoints import fit_resumably
from .protocols.polynomial_phase import (
    score,
    split_of,
)
from .recipe import Recipe, Trained, Workspace

STEPS, BATCH, PEAK_RATE = 3000, 16, 3e-3
STUDY_SEED = 1  # for training on the paper's signals, here and in the comparison in benchmarks/
CONNECTION = "probability"  # strategy 1, which won that comparison on the validation split
CELL = (8, 4)  # frames and bins: about one standard deviation of the window in each direction

narrow_vgg: Callable[..., keras.Model] = partial(
    vgg_encoder_decoder, outputs=2, width=0.25, most_channels=32, cell=CELL
)
narrow_segmenter: Callable[[], keras.Model] = partial(narrow_vgg, inputs=1, outputs=1, name="segmenter")


def fit_stage(stage: keras.Model, source: DrawPairs, seed: int, steps: int, space: Workspace) -> float:
    """Trains a stage, or resumes it, or only loads it if it is done. Returns the CPU seconds that it took."""
    stage.compile(Soap(warm_up_and_decay(PEAK_RATE, steps, steps // 50)))
    return fit_resumably(
        stage, partial(batches, source, BATCH, seed), steps, space.work / "polynomial_phase" / stage.name
    )


def train(space: Workspace, seed: int, steps: int) -> Trained:
    """Trains both stages as the paper's strategy 1 does, then each for `steps` batches of varied signals."""
    papers = with_fresh_noise(split_of(space, 2, "train"))
    keras.utils.set_random_seed(STUDY_SEED)
    segmenter = narrow_segmenter()
    seconds = fit_stage(SegmentationStage(segmenter), papers, STUDY_SEED, 2 * steps, space)
    keras.utils.set_random_seed(STUDY_SEED)
    denoiser = semantic_denoiser(narrow_vgg(inputs=CONNECTIONS[CONNECTION].channels), CONNECTION, segmenter)
    seconds += fit_stage(DenoisingStage(denoiser, segmenter), papers, STUDY_SEED + 1, steps, space)
    seconds += fit_stage(SegmentationStage(segmenter), varied_signals, seed, steps, space)
    seconds += fit_stage(DenoisingStage(denoiser, segmenter), varied_signals, seed + 1, steps, space)
    return semantic_pps(denoiser), seconds


RECIPES = {
    "semantic_pps": Recipe(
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
    ),
}
