"""The `adversarial_euroc` preset: the paper's network on the three axes of EuRoC's gyroscope."""

import keras

from denoisezoo.datasets.euroc import SAMPLE_RATE, SEQUENCES, TEST
from denoisezoo.models.encoder_decoder import CONTEXT, encoder_and_decoder
from denoisezoo.training.adversarial import AdversarialDenoiser

from .adversarial_training import fit
from .protocols.adversarial_tasks import euroc_task, preset_scores
from .recipe import Recipe, Workspace


def train(space: Workspace, seed: int, steps: int) -> tuple[keras.Model, float]:
    model = AdversarialDenoiser(*encoder_and_decoder(channels=3), name="adversarial_euroc")
    return model, fit(model, euroc_task(space).train, space.work / model.name, seed, steps)


RECIPE = Recipe(
    card={
        "kind": "gyro",
        "sample_rate": SAMPLE_RATE,
        "rate_range": (100, 1000),
        "context": CONTEXT,
        "above_band": "removed",
        "description": (
            "The adversarial encoder-decoder of Casas et al., for the x, y and z of EuRoC's gyroscope alone: "
            "it subtracts that sensor's bias. Non-commercial use only."
        ),
        "training_data": "EuRoC MAV (Burri et al., 2016): "
        + ", ".join(s for s in SEQUENCES if s not in TEST),
        "licence": "Non-commercial use only, as the EuRoC data",
    },
    seed=0,
    steps=5000,
    train=train,
    score=lambda preset, space: preset_scores(preset, euroc_task(space)),
)
