"""The recipes of the adversarial paper's presets."""

from collections.abc import Sequence
from pathlib import Path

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

WINDOW, BATCH = 128, 4


def random_windows(pairs: Sequence[Pair], shape: tuple[int, int, int], rng: np.random.Generator) -> Pair:
    """Draws noisy and clean windows, each (steps, batch, samples, channels). None spans two recordings."""
    steps, batch, window = shape
    ends = np.cumsum([len(noisy) for noisy, _ in pairs])
    possible = np.concatenate([np.arange(a, b - window + 1) for a, b in zip([0, *ends], ends, strict=False)])
    chosen = rng.choice(possible, (steps, batch, 1)) + np.arange(window)
    noisy, clean = (np.concatenate(side, dtype=np.float32)[chosen] for side in zip(*pairs, strict=True))
    return noisy, clean


def fit(model: keras.Model, pairs: Sequence[Pair], folder: Path, seed: int, steps: int) -> float:
    """Compiles and trains, or goes on from the last checkpoint under `folder`. Returns the CPU seconds."""
    rate = warm_up_and_decay(1e-3, steps, steps // 20)
    optimizer = keras.optimizers.Adam(rate, beta_2=0.99, global_clipnorm=1)
    model.compile(optimizer, negative_pooled_snr, jit_compile=False)
    windows = random_windows(pairs, (steps, BATCH, WINDOW), np.random.default_rng(seed))
    return fit_resumably(model, tf.data.Dataset.from_tensor_slices(windows).skip, steps, folder)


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
