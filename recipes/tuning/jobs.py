"""Fine-tuning jobs from a user's pairs, and from clean recordings with recorded noise."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from denoisezoo.card import Card
from denoisezoo.catalogue import PresetName
from denoisezoo.datasets.pipelines.mixed import Mixer, Range
from denoisezoo.datasets.pipelines.paired import paired_windows
from denoisezoo.datasets.pipelines.windows import Windows
from denoisezoo.errors import InputError
from denoisezoo.evaluation.pairs import Scorer
from denoisezoo.evaluation.segments import Segment, check_scale, duration_text, sample_count, split
from denoisezoo.loading import load
from denoisezoo.runtime.conversion import Block
from denoisezoo.runtime.offline import windowed_track
from denoisezoo.training.losses import negative_snr
from denoisezoo.training.soap import annealed_soap

from .loop import SNR, Job

LEAST_SIGNAL, LEAST_NOISE = 7500, 2500  # samples at the model's rate
# In multiply-adds, so that a run takes about as long with any preset.
WORK_PER_BATCH, WORK_PER_CHECK = 5e8, 5e9
WINDOWS, BATCH_SAMPLES, SCORED_SAMPLES = (256, 5120), (2048, 32_768), (16_384, 400_000)  # least and most
STEPS, PASSES = (200, 600), 60
PEAK_RATE = 5  # times the rate that the model is compiled with for plain `fit`
WIDEST_FOR_SOAP = 2048  # it keeps a square matrix for each side of a kernel

MakePair = Callable[[NDArray[np.float32], np.random.Generator], NDArray[np.float32]]


def _affordable_samples(multiply_adds: float, limits: tuple[int, int], card: Card) -> int:
    return int(np.clip(multiply_adds / max(card.multiply_adds_per_sample, 1), *limits))


def _window(card: Card, samples: float = math.inf) -> int:
    """Chooses a window that is long enough for the model's context, and of which the data gives many."""
    return int(np.clip(min(4 * card.context, samples / 8), *WINDOWS))


def _scoring_subset(segments: Sequence[Segment], card: Card, seed: int) -> list[Segment]:
    """Cuts the held-out part down to the starts of its segments, so that it is quick to score often.

    The segments divide a budget of samples at the model's rate equally, but each track gets a whole window.
    Where the budget is too small for that, a random choice of the segments is scored.
    """
    budget = _affordable_samples(WORK_PER_CHECK, SCORED_SAMPLES, card)
    equal_part, subset = budget / len(segments), []
    for index in np.random.default_rng(seed).permutation(len(segments)):
        segment = segments[index]
        if budget > 0 and segment.known.any():
            tracks = len(card.column_groups(segment.signals[0].shape[1]))
            samples_per_row = tracks * (card.model_rate(segment.rate) / segment.rate)
            rows = math.ceil(max(equal_part, tracks * _window(card)) / samples_per_row)
            first_known = int(segment.known.argmax())
            subset.append(segment[first_known : first_known + rows])
            budget -= math.ceil(len(subset[-1]) * samples_per_row)
    return subset


def _held_out_score(scorer: Scorer) -> Callable[[keras.Model], float]:
    """Makes the function that scores a Keras model as `evaluate` would, at the recordings' own rate."""
    card = scorer.card

    @cache
    def graph(model: keras.Model) -> Callable[[Block], Block]:
        @tf.function(input_signature=[tf.TensorSpec((None, card.input_channels))], autograph=False)
        def run(window: tf.Tensor) -> tf.Tensor:
            # Where oneDNN is on, it can take a hundred times longer over a batch of one than of two.
            return model(tf.stack([window, window]), training=False)[0]

        return lambda window: run(window).numpy()

    def score(model: keras.Model) -> float:
        def method(noisy: NDArray[np.float64], rate: float) -> NDArray[np.float64]:
            return np.concatenate(list(windowed_track(noisy, graph(model), card, rate, 1.0, 1)))

        return scorer.score(method)["mean_snr_db"]

    return score


def _optimizer(model: keras.Model, steps: int) -> keras.optimizers.Optimizer:
    soap = annealed_soap(PEAK_RATE * float(model.optimizer.learning_rate), steps, weight_decay=0)
    shapes = [weight.shape for weight in model.trainable_weights]
    if all(shape and max(math.prod(shape[:-1]), shape[-1]) <= WIDEST_FOR_SOAP for shape in shapes):
        return soap
    schedule = keras.optimizers.schedules.deserialize(soap.get_config()["learning_rate"])
    return keras.optimizers.Adam(schedule, global_clipnorm=10)


@dataclass(frozen=True)
class Planner:
    """Splits a user's data, and chooses the window, batch size and steps that suit it and the preset."""

    preset: PresetName
    card: Card
    steps: int | None = None  # None: to suit the amount of data
    seed: int = 0
    report: Callable[[str], None] = lambda line: None

    def _split(
        self, segments: Sequence[Segment], least: int, what: str
    ) -> tuple[list[Segment], list[Segment], str]:
        """Returns the training part, the held-out part and a description of the whole, if it is enough."""
        card, samples = self.card, sample_count(segments, self.card)
        whole = f"{duration_text(samples, card)} of {what}"
        if round(samples) < least:
            raise InputError(
                f"There is too little data: {whole}. Fine-tuning {card.name} needs at least "
                f"{duration_text(least, card)}, since a part is held out. Record more."
            )
        train, held_out, which = split(segments, self.seed)
        self.report(f"Read {whole}. Held out: {which}, {duration_text(sample_count(held_out, card), card)}.")
        return train, held_out, whole

    def _job(self, windows: Windows, make_pair: MakePair, held_out: Sequence[Segment], data: str) -> Job:
        card, scorer = self.card, Scorer(held_out, self.card)
        batch = min(_affordable_samples(WORK_PER_BATCH, BATCH_SAMPLES, card), max(windows.samples // 8, 8192))
        batch_size = max(round(batch / windows.window), 2)
        steps = self.steps or int(np.clip(round(PASSES * windows.samples / batch, -2), *STEPS))

        def randomly_inverted(cut: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
            # A lead or a chirp is as likely either way up. A gyroscope's bias is not.
            signs = rng.choice(
                np.array([1, 1 if card.traits.has_bias else -1], np.float32), (cut.shape[1], 1, 1)
            )
            return make_pair(cut, rng) * signs

        model = load(self.preset)
        trainer = model.inference_model()  # a discriminator would double the cost, for no gain
        if not trainer.trainable_weights:
            raise InputError(f"{card.name} has no trainable weights. Fine-tune another preset.")
        trainer.compile(_optimizer(model, steps), negative_snr, jit_compile=False)
        return Job(
            model,
            windows.dataset(randomly_inverted, batch_size, self.seed),
            steps,
            _held_out_score(scorer),
            SNR,
            data,
            trainer,
            baselines={name: row["mean_snr_db"] for name, row in scorer.baselines().items()},
            seed=self.seed,
        )

    def pairs_job(self, pairs: Sequence[Segment]) -> Job:
        train, held_out, data = self._split(pairs, LEAST_SIGNAL, "noisy and clean pairs")
        check_scale(pairs, self.card)
        windows = paired_windows(train, self.card, _window(self.card, sample_count(train, self.card)))
        return self._job(windows, lambda cut, rng: cut, _scoring_subset(held_out, self.card, self.seed), data)

    def mixing_job(
        self, clean: Sequence[Segment], noise: Sequence[Segment], snr_db: Range | None = None
    ) -> Job:
        """Prepares training on mixtures. Those held out have neither signal nor noise from training."""
        card = self.card
        clean, held_clean, clean_data = self._split(clean, LEAST_SIGNAL, "clean recordings")
        noise, held_noise, noise_data = self._split(noise, LEAST_NOISE, "noise")
        window = _window(card, min(sample_count(clean, card), 2 * sample_count(noise, card)))
        mixer = Mixer.of(clean, noise, card, window, snr_db)
        self.report("Mixing at input SNRs from {:.0f} to {:.0f} dB.".format(*mixer.snr_db))
        held = Mixer.of(held_clean, held_noise, card, window, mixer.snr_db)
        if not card.traits.is_scale_free:  # the noise keeps its size, however calm the held-out motion is
            held = replace(held, recorded_db=mixer.recorded_db)
        most = _affordable_samples(WORK_PER_CHECK, SCORED_SAMPLES, card) // held.clean.window
        mixed = held.fixed(int(np.clip(most, 8, max(len(held.clean), 24))), self.seed)
        mixed = mixed.view(np.complex64) if card.traits.is_complex else mixed
        held_out = [Segment(tuple(pair), card.sample_rate) for pair in mixed.swapaxes(0, 1)]
        return self._job(mixer.clean, mixer.mix, held_out, f"{clean_data}, mixed with {noise_data}")
