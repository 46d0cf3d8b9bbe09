"""The `adversarial_ecgid` preset: the paper's network behind the standard ECG front end."""

import keras
import numpy as np

from denoisezoo.datasets.ecg_id import SAMPLE_RATE
from denoisezoo.models.ecg_encoder_decoder import scaled_lead, with_ecg_front_end
from denoisezoo.models.encoder_decoder import CONTEXT, encoder_and_decoder
from denoisezoo.models.layers.ecg_front_end import EcgFrontEnd
from denoisezoo.training.adversarial import AdversarialDenoiser

from .adversarial_training import fit
from .protocols.adversarial_tasks import ecg_id_task, preset_scores
from .recipe import Recipe, Workspace

NAME = "adversarial_ecgid"


def train(space: Workspace, seed: int, steps: int) -> tuple[keras.Model, float]:
    # The front end needs seconds of signal and has no weights, so it runs once, on whole records.
    front_end, pairs = scaled_lead(SAMPLE_RATE), []
    for noisy, clean in ecg_id_task(space).train:
        trace, scale = (np.asarray(result[0]) for result in front_end.predict_on_batch(noisy[None]))
        # The database has only lead I, the right way up.
        pairs += [(trace, clean / scale), (-trace, -clean / scale)]
    core = AdversarialDenoiser(*encoder_and_decoder(), name=NAME)
    seconds = fit(core, pairs, space.work / NAME, seed, steps)
    halves = with_ecg_front_end(core.encoder, core.decoder, SAMPLE_RATE)
    return AdversarialDenoiser(*halves, core.discriminator, name=NAME), seconds


RECIPE = Recipe(
    card={
        "kind": "ecg",
        "sample_rate": SAMPLE_RATE,
        "context": EcgFrontEnd(SAMPLE_RATE).context + CONTEXT,
        "description": (
            "The adversarial encoder-decoder of Casas et al. behind the standard ECG front end. It imitates "
            "ECG-ID's filtering of wander, hum and high-frequency noise, and leaves electrode motion in."
        ),
        "training_data": "ECG-ID (Lugovaya, 2005; ODC-By 1.0): 70 of its 90 persons",
        "licence": "Apache-2.0",
    },
    seed=0,
    steps=5000,
    train=train,
    score=lambda preset, space: preset_scores(preset, ecg_id_task(space)),
)
