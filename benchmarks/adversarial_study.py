"""Trains and scores the rows of the adversarial paper's tables. A finished run is not repeated."""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, product
from typing import Any

import keras
import numpy as np
from adversarial_results import ECG_ID, RECORD, SEED_FOLD, SEEDS, THREE_FOLDS, Result, Run, record
from adversarial_training import Settings, Trainer, denoiser_of
from arguments import workspace_parser

from denoisezoo.datasets.euroc import SEQUENCES
from denoisezoo.errors import InputError
from denoisezoo.models.autoencoder import autoencoder
from denoisezoo.models.encoder_decoder import encoder_and_decoder, joined
from denoisezoo.models.stacked_lstm import stacked_lstm
from denoisezoo.models.wavenet import wavenet
from denoisezoo.recipes.protocols.adversarial_tasks import BASELINES, Pair, Task, ecg_id_task, euroc_task
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.scoring import snr_db
from denoisezoo.system.atomic import staged
from denoisezoo.training.adversarial import AdversarialDenoiser
from denoisezoo.training.linear_start import start_linear

FILTERS = BASELINES | {"least_squares_57": partial(Task.least_squares, taps=57)}
HELD_OUT_SAMPLES = 2048  # of each validation record of ECG-ID, and of each training flight of EuRoC


def _ours(is_ecg: bool) -> Settings:
    if is_ecg:
        return Settings(16, 128, "pooled_db", 2e-3, 0.97, steps_per_check=100, patience=4, most_passes=3)
    return Settings(16, 128, "mean_db", 1e-3, 0.97, steps_per_check=50, patience=4, most_passes=20)


def _lstm(is_ecg: bool) -> Settings:
    return replace(_ours(is_ecg), soap_rate=4e-3)


def _paper(is_ecg: bool) -> Settings:
    steps, most_passes = (300, 22) if is_ecg else (50, 30)
    return Settings(200, 10, "mse", None, 0, steps, patience=8, most_passes=most_passes, least_passes=20)


def _short_paper(is_ecg: bool) -> Settings:
    return replace(_paper(is_ecg), steps_per_check=50, most_passes=8, least_passes=0)


@dataclass(frozen=True)
class Network:
    build: Callable[[int], keras.Model]  # for so many channels
    settings: Callable[[bool], Settings] = _ours  # for ECG-ID, or else EuRoC
    # EuRoC's task is nearly linear. A ReLU network learns it sooner from a linear start, and on a larger
    # signal, beside which the steps of its biases are small.
    quick_start: bool = True

    def starts_quickly(self, fold: str) -> bool:
        return self.quick_start and fold != ECG_ID

    def gain(self, fold: str) -> float:
        """Returns the factor on the signal that the network works on."""
        return 8 if self.starts_quickly(fold) else 1


def _plain(channels: int, **architecture: Any) -> keras.Model:
    return joined(*encoder_and_decoder(channels, **architecture))


def _adversarial(channels: int, weight: float = 1) -> keras.Model:
    return AdversarialDenoiser(*encoder_and_decoder(channels), adversarial_weight=weight)


NETWORKS = {
    "autoencoder": Network(autoencoder),
    "lstm": Network(stacked_lstm, _lstm, quick_start=False),
    "wavenet": Network(wavenet, quick_start=False),
    "two_levels": Network(partial(_plain, dilations=(1, 1), shortcuts=False)),
    "three_levels": Network(partial(_plain, dilations=(1, 1, 1), shortcuts=False)),
    "dilated": Network(partial(_plain, shortcuts=False)),
    "encoder_decoder": Network(_plain),
    "adversarial": Network(_adversarial),
    "adversarial_weight_0.1": Network(partial(_adversarial, weight=0.1)),
    "adversarial_weight_10": Network(partial(_adversarial, weight=10)),
    "adversarial_paper": Network(_adversarial, _paper, quick_start=False),
    "encoder_decoder_short_paper": Network(_plain, _short_paper, quick_start=False),
    "adversarial_short_paper": Network(_adversarial, _short_paper, quick_start=False),
}
_FOLDS, _SEED_FOLDS = (ECG_ID, *THREE_FOLDS), (ECG_ID, SEED_FOLD)
_PAIR = ("encoder_decoder", "adversarial")
# Each part's rows, folds and seeds.
PARTS: dict[str, tuple[Sequence[str], Sequence[str], Sequence[int]]] = {
    "filters": (list(FILTERS), (ECG_ID, *SEQUENCES), [0]),
    "methods": ((*_PAIR, "autoencoder", "lstm", "wavenet"), _FOLDS, [0]),
    "components": (("two_levels", "three_levels", "dilated", *_PAIR), _FOLDS, [0]),
    "paper": (["adversarial_paper"], (*THREE_FOLDS, ECG_ID), [0]),
    "seeds": (_PAIR, _SEED_FOLDS, SEEDS),
    "weights": (("adversarial_weight_0.1", "adversarial_weight_10"), _SEED_FOLDS, [0]),
    "paper-seeds": (("encoder_decoder_short_paper", "adversarial_short_paper"), _SEED_FOLDS, SEEDS),
    "all-folds": (["adversarial"], SEQUENCES, [0]),
}


def runs_of(part: str) -> list[Run]:
    return [Run(row, fold, seed) for seed, fold, row in product(*PARTS[part][::-1])]


def task_of(space: Workspace, fold: str) -> Task:
    return ecg_id_task(space) if fold == ECG_ID else euroc_task(space, [fold])


def without_middles(flights: list[Pair]) -> tuple[list[Pair], list[Pair]]:
    """Cuts the middle out of each flight to validate on. Returns the two ends, and the middles as groups."""
    ends, middles = [], []
    for flight in map(np.stack, flights):
        start = flight.shape[1] // 2
        before, middle, after = np.split(flight, [start, start + HELD_OUT_SAMPLES], axis=1)
        ends += [tuple(before), tuple(after)]
        middles.append(tuple(middle[:, None, None]))
    return ends, middles


def training_data(space: Workspace, fold: str, gain: float) -> tuple[list[Pair], list[Pair]]:
    """Returns the pairs to train on and the groups to validate on, neither from the fold's test data."""
    pairs = [(gain * noisy, gain * clean) for noisy, clean in task_of(space, fold).train]
    if fold != ECG_ID:
        return without_middles(pairs)
    records = gain * np.array(ecg_id_task(space, "validation").test["validation"])
    stretches = [records[:, :, start : start + HELD_OUT_SAMPLES // 4] for start in (1000, 3000, 5000, 7000)]
    noisy, clean = np.transpose(stretches, (2, 1, 0, 3, 4))
    return pairs, [(noisy, clean)]


def _channels(fold: str) -> int:
    return 1 if fold == ECG_ID else 3


def untrained(run: Run) -> keras.Model:
    """Builds a run's model. With one seed, the denoiser starts the same with and without a discriminator."""
    keras.utils.set_random_seed(run.seed)
    model = NETWORKS[run.row].build(_channels(run.fold))
    if NETWORKS[run.row].starts_quickly(run.fold):
        start_linear(denoiser_of(model))
    return model


@cache
def _trainer(network: Network, channels: int, settings: Settings) -> Trainer:
    return Trainer(network.build(channels), settings)


def _test_db(denoiser: keras.Model, task: Task, gain: float) -> float:
    """Scores whole recordings, in float32 and by Keras's own layers."""
    (pairs,) = task.test.values()
    noisy, clean = np.swapaxes(pairs, 0, 1)
    batch = len(noisy) if any(isinstance(layer, keras.layers.LSTM) for layer in denoiser.layers) else 1
    return float(snr_db(clean, denoiser.predict(gain * noisy, batch, verbose=0) / gain))


def trained(space: Workspace, run: Run) -> tuple[keras.Model, Result]:
    """Trains or reloads a run. Returns its best denoiser, which works at `Network.gain`, and its result."""
    network, model = NETWORKS[run.row], untrained(run)
    settings, gain = network.settings(run.fold == ECG_ID), network.gain(run.fold)
    pairs, validation = training_data(space, run.fold, gain)
    digest = hashlib.sha256(repr((settings, getattr(model, "adversarial_weight", 0))).encode())
    for array in chain(model.get_weights(), *pairs, *validation):
        digest.update(array.tobytes())
    file = space.work / "adversarial" / f"{run.row}-{run.fold}-{run.seed}-{digest.hexdigest()[:12]}.npz"
    denoiser = denoiser_of(model)
    if not file.exists():
        started, trainer = time.process_time(), _trainer(network, _channels(run.fold), settings)
        weights, progress = trainer.train(model.get_weights(), pairs, validation, run.seed)
        seconds = time.process_time() - started
        denoiser.set_weights(weights)
        result = {
            "snr_db": round(_test_db(denoiser, task_of(space, run.fold), gain), 3),
            "parameters": model.count_params(),
            "passes": round(progress.passes, 3),
            "stopped_by": progress.stopped_by,
            "cpu_s": round(seconds),
            "validation_db": [round(figure, 2) for figure in progress.curve_db],
        }
        with staged(file) as new:
            np.savez(new, *weights, result=json.dumps(result))
    with np.load(file) as saved:
        denoiser.set_weights([saved[f"arr_{index}"] for index in range(len(denoiser.weights))])
        return denoiser, json.loads(saved["result"].item())


def measure(space: Workspace, run: Run) -> Result:
    """Returns a run's test SNR and, for a network, how it was trained."""
    if run.row not in FILTERS:
        return trained(space, run)[1]
    task = task_of(space, run.fold)
    (figure,) = task.snr_db(FILTERS[run.row](task)).values()
    return {"snr_db": round(figure, 3)}


def main() -> None:
    parser = workspace_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="all by default")
    parser.add_argument("--record", action="store_true", help=f"write the results into {RECORD.name}")
    options = parser.parse_args()
    space = Workspace(options.data, options.work)
    for run in dict.fromkeys(chain(*map(runs_of, options.parts))):
        try:
            result = measure(space, run)
        except InputError as error:
            parser.exit(1, f"{error}\n")
        print(*run, result, flush=True)
        if options.record:
            record(run, result)


if __name__ == "__main__":
    main()
