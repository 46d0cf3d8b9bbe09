"""The training that `ecg` and `ecg_live` share."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import keras
import numpy as np

from denoisezoo.datasets import MitBihArrhythmia, NoiseStress, QtDatabase, simulate_ecg
from denoisezoo.datasets.ecg_mixing import EcgMixer, Source
from denoisezoo.models.frames import Tensor
from denoisezoo.models.live import LiveModel
from denoisezoo.recipes.ecg_stress import Array, records, stress_set
from denoisezoo.recipes.fitting import fit_resumably
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.training.losses import negative_snr
from denoisezoo.training.soap import Soap

SAMPLE_RATE = 250
SIMULATED_LEADS, SIMULATED_S = 2000, 40  # with seeds from 0 up. Tests and the demo use later seeds
CARD = {
    "kind": "ecg",
    "sample_rate": SAMPLE_RATE,
    "training_data": "The training splits of PhysioNet's QT, MIT-BIH arrhythmia and MIT-BIH noise stress "
    "databases (ODC-By 1.0), and the project's simulator.",
    "licence": "Apache-2.0",
}


def training_mixer(space: Workspace, simulated_leads: int = SIMULATED_LEADS) -> EcgMixer:
    def sources(builder: type) -> dict[str, Source]:
        chosen = records(builder, "train", space)
        return {r["record"].decode(): Source(r["signal"], float(r["sample_rate"])) for r in chosen}

    qt, arrhythmia = list(sources(QtDatabase).values()), list(sources(MitBihArrhythmia).values())
    leads = (simulate_ecg(SIMULATED_S, SAMPLE_RATE, seed).signal for seed in range(simulated_leads))
    simulated = [Source(lead.astype(np.float32)[:, None], SAMPLE_RATE) for lead in leads]
    return EcgMixer([(qt, 0.47), (arrhythmia, 0.31), (simulated, 0.22)], sources(NoiseStress), SAMPLE_RATE)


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


def train_on_mixtures(
    model: keras.Model,
    shapes: Sequence[tuple[int, int]],
    peak_rate: float,
    space: Workspace,
    seed: int,
    steps: int,
    loss: Callable[[Tensor, Tensor], Tensor] = negative_snr,
    **shares: float,
) -> tuple[keras.Model, float]:
    """`shapes` are the (windows, samples) of the batches, in a cycle. `shares` set those of `EcgMixer`."""
    warm_up = steps // 100
    rate = keras.optimizers.schedules.CosineDecay(
        peak_rate / 30, steps - warm_up, alpha=0.01, warmup_target=peak_rate, warmup_steps=warm_up
    )
    model.compile(Soap(rate, weight_decay=0.04, global_clipnorm=10), loss, jit_compile=False)
    mixer = replace(
        training_mixer(space, min(SIMULATED_LEADS, steps)), holds_gaps=isinstance(model, LiveModel)
    )
    mixer = replace(mixer, **shares)  # type: ignore[arg-type]
    folder = space.work / f"{model.name}-seed{seed}-{steps}steps"
    seconds = fit_resumably(
        model, lambda step: mixer.dataset(shapes, seed, step), steps, folder, 1000, _validation(space)
    )
    return model, seconds
