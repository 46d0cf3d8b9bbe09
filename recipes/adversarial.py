"""The recipes of the adversarial paper's presets, and how any of its networks is trained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from denoisezoo.datasets import ecg_id, euroc
from denoisezoo.models.ecg_encoder_decoder import scaled_lead, with_ecg_front_end
from denoisezoo.models.encoder_decoder import CONTEXT, encoder_and_decoder
from denoisezoo.models.layers.ecg_front_end import EcgFrontEnd
from denoisezoo.training.adversarial import AdversarialDenoiser, negative_pooled_snr
from denoisezoo.training.soap import warm_up_and_decay

from .checkpoints import fit_resumably
from .protocols.adversarial_tasks import Pair, ecg_id_task, euroc_task, preset_scores
from .recipe import Recipe, Trained, Workspace

SAMPLES_PER_STEP = 512


@dataclass(frozen=True)
class Settings:
    window: int
    loss: Any
    optimizer: Callable[[int], keras.optimizers.Optimizer]  # for a run of so many steps


def _adam(steps: int) -> keras.optimizers.Optimizer:
    return keras.optimizers.Adam(warm_up_and_decay(1e-3, steps, steps // 20), beta_2=0.99, global_clipnorm=1)


OURS = Settings(128, negative_pooled_snr, _adam)


def random_windows(pairs: Sequence[Pair], window: int, steps: int, seed: int) -> tf.data.Dataset:
    """`steps` batches of (noisy, clean) windows. None crosses from one recording into the next."""
    ends = np.cumsum([len(noisy) for noisy, _ in pairs])
    possible = np.concatenate([np.arange(a, b - window + 1) for a, b in zip([0, *ends], ends, strict=False)])
    starts = np.random.default_rng(seed).choice(possible, (steps, SAMPLES_PER_STEP // window, 1))
    joined = (np.concatenate(side, dtype=np.float32) for side in zip(*pairs, strict=True))
    return tf.data.Dataset.from_tensor_slices(tuple(side[starts + np.arange(window)] for side in joined))


def fit(
    model: keras.Model, pairs: Sequence[Pair], folder: Path, seed: int, steps: int, settings: Settings = OURS
) -> float:
    """Compiles and trains, or goes on from the last checkpoint under `folder`. Returns the CPU seconds."""
    model.compile(settings.optimizer(steps), settings.loss, jit_compile=False)
    batches = random_windows(pairs, settings.window, steps, seed)
    return fit_resumably(model, batches.skip, steps, folder)


def train_ecgid(space: Workspace, seed: int, steps: int) -> Trained:
    # The front end needs seconds of signal and has no weights, so it runs once, on whole records.
    front_end, pairs = scaled_lead(ecg_id.SAMPLE_RATE), []
    for noisy, clean in ecg_id_task(space).train:
        trace, scale = (np.asarray(result[0]) for result in front_end.predict_on_batch(noisy[None]))
        # The database has only lead I, the right way up.
        pairs += [(trace, clean / scale), (-trace, -clean / scale)]
    core = AdversarialDenoiser(*encoder_and_decoder(), name="adversarial_ecgid")
    seconds = fit(core, pairs, space.work / core.name, seed, steps)
    halves = with_ecg_front_end(core.encoder, core.decoder, ecg_id.SAMPLE_RATE)
    return AdversarialDenoiser(*halves, core.discriminator, name=core.name), seconds


def train_euroc(space: Workspace, seed: int, steps: int) -> Trained:
    model = AdversarialDenoiser(*encoder_and_decoder(channels=3), name="adversarial_euroc")
    return model, fit(model, euroc_task(space).train, space.work / model.name, seed, steps)


RECIPES = {
    "adversarial_ecgid": Recipe(
        card={
            "kind": "ecg",
            "sample_rate": ecg_id.SAMPLE_RATE,
            "context": EcgFrontEnd(ecg_id.SAMPLE_RATE).context + CONTEXT,
            "description": (
                "The adversarial encoder-decoder of Casas et al. behind the standard ECG front end. It "
                "imitates ECG-ID's filtering of wander, hum and high-frequency noise, and leaves electrode "
                "motion in."
            ),
            "training_data": "ECG-ID (Lugovaya, 2005; ODC-By 1.0): 70 of its 90 persons",
            "licence": "Apache-2.0",
        },
        seed=0,
        steps=5000,
        train=train_ecgid,
        score=lambda preset, space: preset_scores(preset, ecg_id_task(space)),
    ),
    "adversarial_euroc": Recipe(
        card={
            "kind": "gyro",
            "sample_rate": euroc.SAMPLE_RATE,
            "rate_range": (100, 1000),
            "context": CONTEXT,
            "above_band": "removed",
            "description": (
                "The adversarial encoder-decoder of Casas et al., for the x, y and z of EuRoC's gyroscope "
                "alone: it subtracts that sensor's bias. Non-commercial use only."
            ),
            "training_data": "EuRoC MAV (Burri et al., 2016): "
            + ", ".join(s for s in euroc.SEQUENCES if s not in euroc.TEST),
            "licence": "Non-commercial use only, as the EuRoC data",
        },
        seed=0,
        steps=5000,
        train=train_euroc,
        score=lambda preset, space: preset_scores(preset, euroc_task(space)),
    ),
}
