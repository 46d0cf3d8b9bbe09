"""Every row of the adversarial paper's tables, and measuring one on a fold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras

from denoisezoo.models.autoencoder import autoencoder
from denoisezoo.models.encoder_decoder import encoder_and_decoder, joined
from denoisezoo.models.stacked_lstm import stacked_lstm
from denoisezoo.models.wavenet import wavenet
from denoisezoo.recipes.adversarial import OURS, Settings, fit
from denoisezoo.recipes.protocols.adversarial_tasks import BASELINES, Task, ecg_id_task, euroc_task
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.training.adversarial import AdversarialDenoiser
from denoisezoo.training.linear_start import start_linear

ECG_ID = "ecg_id"  # its one fold. The others are named after the EuRoC sequence that they leave out
STEPS = 1000
# A rate of 1 is AdaDelta as published, which has none. Keras's default of 0.001 would barely move.
PAPER = Settings(10, "mse", lambda steps: keras.optimizers.Adadelta(1.0, epsilon=1e-6, weight_decay=5e-4))
FILTERS = BASELINES | {"least_squares_57": partial(Task.least_squares, taps=57)}


@dataclass(frozen=True)
class Network:
    build: Callable[[int], keras.Model]  # for so many channels
    settings: Settings = OURS
    # EuRoC's task is nearly linear. A short run of a ReLU network gets further there from a linear start,
    # and on a larger signal, beside which the steps of its biases are small.
    quick_start: bool = True

    def starts_quickly(self, fold: str) -> bool:
        return self.quick_start and fold != ECG_ID

    def gain(self, fold: str) -> float:
        """The network works on the signal times this."""
        return 8 if self.starts_quickly(fold) else 1


def _plain(channels: int, **architecture: Any) -> keras.Model:
    return joined(*encoder_and_decoder(channels, **architecture))


def _adversarial(channels: int) -> keras.Model:
    return AdversarialDenoiser(*encoder_and_decoder(channels))


NETWORKS = {
    "autoencoder": Network(autoencoder),
    "lstm": Network(stacked_lstm, quick_start=False),
    "wavenet": Network(wavenet, quick_start=False),
    "two_levels": Network(partial(_plain, dilations=(1, 1), shortcuts=False)),
    "three_levels": Network(partial(_plain, dilations=(1, 1, 1), shortcuts=False)),
    "dilated": Network(partial(_plain, shortcuts=False)),
    "encoder_decoder": Network(_plain),
    "adversarial": Network(_adversarial),
    "adversarial_paper": Network(_adversarial, PAPER, quick_start=False),
}


def task_of(space: Workspace, fold: str) -> Task:
    return ecg_id_task(space) if fold == ECG_ID else euroc_task(space, [fold])


def untrained(space: Workspace, row: str, fold: str, seed: int) -> keras.Model:
    """With one seed, the encoder-decoder starts from the same weights with and without a discriminator."""
    channels = task_of(space, fold).train[0][0].shape[1]
    keras.utils.clear_session()
    keras.utils.set_random_seed(seed)
    model = NETWORKS[row].build(channels)
    if NETWORKS[row].starts_quickly(fold):
        start_linear(model.denoiser if isinstance(model, AdversarialDenoiser) else model)
    return model


def trained(space: Workspace, row: str, fold: str, seed: int, steps: int) -> tuple[keras.Model, float]:
    """The model, which works at its `Network.gain`, and the CPU seconds that it took."""
    model, gain = untrained(space, row, fold, seed), NETWORKS[row].gain(fold)
    pairs = [(gain * noisy, gain * clean) for noisy, clean in task_of(space, fold).train]
    folder = space.work / "adversarial" / row / fold
    return model, fit(model, pairs, folder, seed, steps, NETWORKS[row].settings)


def measure(space: Workspace, row: str, fold: str, seed: int = 0, steps: int = STEPS) -> dict[str, float]:
    """A row's test SNR on whole recordings, and what a network cost. A finished run is not repeated."""
    task = task_of(space, fold)
    if row in FILTERS:
        (figure,) = task.snr_db(FILTERS[row](task)).values()
        return {"snr_db": round(figure, 3)}
    model, seconds = trained(space, row, fold, seed, steps)
    gain = NETWORKS[row].gain(fold)
    (figure,) = task.snr_db(lambda noisy: model.predict_on_batch(gain * noisy[None])[0] / gain).values()
    return {"snr_db": round(figure, 3), "parameters": model.count_params(), "cpu_s": round(seconds)}
