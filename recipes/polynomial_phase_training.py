"""The narrow networks of the polynomial-phase paper, and how either stage of them is trained."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import keras

from denoisezoo.datasets.polynomial_phase_batches import Source, batches
from denoisezoo.models.vgg_encoder_decoder import vgg_encoder_decoder
from denoisezoo.training.soap import Soap

from .checkpoints import fit_resumably

BATCH, PEAK_RATE = 16, 3e-3
CELL = (8, 4)  # frames and bins: about one standard deviation of the window in each direction

narrow_vgg: Callable[..., keras.Model] = partial(
    vgg_encoder_decoder, outputs=2, width=0.25, most_channels=32, cell=CELL
)
narrow_segmenter: Callable[[], keras.Model] = partial(narrow_vgg, inputs=1, outputs=1, name="segmenter")


def fit_stage(stage: keras.Model, source: Source, seed: int, steps: int, folder: Path) -> float:
    """Trains a stage, or resumes it, or only loads it if it is done. Returns the CPU seconds that it took."""
    warm_up = steps // 50
    rate = keras.optimizers.schedules.CosineDecay(
        0.0 if warm_up else PEAK_RATE, steps - warm_up, warmup_target=PEAK_RATE, warmup_steps=warm_up
    )
    stage.compile(Soap(rate))
    return fit_resumably(stage, partial(batches, source, BATCH, seed), steps, folder)
