"""Fine-tuning jobs from a user's pairs, and from clean recordings with recorded noise."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import keras
import numpy as np
from numpy.typing import NDArray

from denoisezoo.card import Card
from denoisezoo.catalogue import PresetName
from denoisezoo.datasets.pipelines.mixed import Mixer, Range
from denoisezoo.datasets.pipelines.paired import paired_windows
from denoisezoo.datasets.pipelines.windows import Windows
from denoisezoo.errors import InputError
from denoisezoo.evaluation.segments import Segment, check_scale, duration_text, sample_count, split
from denoisezoo.loading import load
from denoisezoo.models.error_bars import DenoiserWithStd
from denoisezoo.training.losses import ERROR_FLOOR, negative_snr
from denoisezoo.training.soap import annealed_soap
from denoisezoo.training.tuning_loss import TuningLoss

from .held_out import HeldOut
from .loop import SNR, Job
from .references import check_clean_and_noise, check_pairs
from .rehearsal import MOST_OWN_HEARTS, Rehearsal
from .teacher import Teacher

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
            columns = segment.signals[0].shape[1]
            tracks = columns if card.lead_range else len(card.column_groups(columns))
            samples_per_row = tracks * (card.model_rate(segment.rate) / segment.rate)
            rows = math.ceil(max(equal_part, tracks * _window(card)) / samples_per_row)
            first_known = int(segment.known.argmax())
            subset.append(segment[first_known : first_known + rows])
            budget -= math.ceil(len(subset[-1]) * samples_per_row)
    return subset


def _optimizer(model: keras.Model, steps: int, peak_rate: float) -> keras.optimizers.Optimizer:
    soap = annealed_soap(peak_rate * float(model.optimizer.learning_rate), steps, weight_decay=0)
    shapes = [weight.shape for weight in model.trainable_weights]
    if all(shape and max(math.prod(shape[:-1]), shape[-1]) <= WIDEST_FOR_SOAP for shape in shapes):
        return soap
    schedule = keras.optimizers.schedules.deserialize(soap.get_config()["learning_rate"])
    return keras.optimizers.Adam(schedule, global_clipnorm=10)


def compiled_trainer(model: keras.Model, steps: int, peak_rate: float = PEAK_RATE) -> keras.Model:
    """Compiles the part of `model` that cleans. For an ECG, its targets are those of `TuningLoss`."""
    card, trainer = model.card, model.inference_model()  # a discriminator would double the cost, for no gain
    if not trainer.trainable_weights:
        raise InputError(f"{card.name} has no trainable weights. Fine-tune another preset.")
    if isinstance(model, DenoiserWithStd):
        trainer = keras.Model(model.core.input, keras.ops.concatenate(model.core.outputs, axis=-1))
    elif card.traits.is_heart:  # `model` keeps the loss and metrics with which it is saved
        noisy = keras.Input((None, card.input_channels))
        trainer = keras.Model(noisy, trainer(noisy))
    loss = TuningLoss(card.has_std) if card.traits.is_heart else negative_snr
    trainer.compile(_optimizer(model, steps, peak_rate), loss, jit_compile=False)
    trainer.optimizer.build(trainer.trainable_weights)  # or the training step is traced twice
    return trainer


def check_enough(segments: Sequence[Segment], card: Card, what: str, least: int = LEAST_SIGNAL) -> str:
    """Refuses fewer than `least` samples at the model's rate, and otherwise says how much there is."""
    samples = sample_count(segments, card)
    whole = f"{duration_text(samples, card)} of {what}"
    if round(samples) < least:
        raise InputError(
            f"There is too little data: {whole}. Fine-tuning {card.name} needs at least "
            f"{duration_text(least, card)}, since a part is held out. Record more."
        )
    return whole


def _with_hard_rhythms(make_pair: MakePair, rehearsal: Rehearsal) -> MakePair:
    """Gives ECG pairs the fields of `TuningLoss`, and adds a window of rehearsal for every four."""

    def make_batch(cut: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
        noisy, clean = make_pair(cut, rng)
        floor = ERROR_FLOOR * np.mean(clean**2) + 1e-20
        own = np.stack([noisy, clean, np.zeros_like(clean), np.full_like(clean, floor)])
        hard = [rehearsal.hard_rhythm(rng, *clean.shape[1:]) for _ in range(max(len(clean) // 4, 1))]
        return np.concatenate([own, np.stack(hard, axis=1)], axis=1)

    return make_batch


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
        card, whole = self.card, check_enough(segments, self.card, what, least)
        train, held_out, which = split(segments, self.seed)
        self.report(f"Read {whole}. Held out: {which}, {duration_text(sample_count(held_out, card), card)}.")
        return train, held_out, whole

    def _job(self, windows: Windows, make_pair: MakePair, held_out: Sequence[Segment], data: str) -> Job:
        card, leads = self.card, windows.channels if self.card.lead_range else 1
        batch = min(_affordable_samples(WORK_PER_BATCH, BATCH_SAMPLES, card), max(windows.samples // 8, 8192))
        batch_size = max(round(batch / windows.window / leads), 2)
        steps = self.steps or int(np.clip(round(PASSES * windows.samples / batch, -2), *STEPS))

        def randomly_inverted(cut: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
            # A lead or a chirp is as likely either way up. A gyroscope's bias is not.
            signs = rng.choice(
                np.array([1, 1 if card.traits.has_bias else -1], np.float32), (cut.shape[1], 1, 1)
            )
            return make_pair(cut, rng) * signs

        model = load(self.preset)
        held = HeldOut(held_out, model)
        if card.traits.is_heart:
            rng = np.random.default_rng(self.seed)
            references = windows.cut(rng.permutation(len(windows))[:MOST_OWN_HEARTS], rng)[-1]
            rehearsal = Rehearsal(Teacher(self.preset), list(references), rng)
            batches = windows.dataset(
                _with_hard_rhythms(randomly_inverted, rehearsal), batch_size, self.seed, 3
            )
        else:
            batches = windows.dataset(randomly_inverted, batch_size, self.seed)
        return Job(
            model,
            batches,
            steps,
            lambda _: held.snr_db(),
            SNR,
            data,
            compiled_trainer(model, steps),
            baselines=held.baselines(),
            finish=held.calibrate_error_bars,
            seed=self.seed,
        )

    def pairs_job(self, pairs: Sequence[Segment]) -> Job:
        train, held_out, data = self._split(pairs, LEAST_SIGNAL, "noisy and clean pairs")
        check_scale(pairs, self.card)
        check_pairs(pairs, self.preset, self.card)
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
        check_clean_and_noise([*clean, *held_clean], noise, self.preset, card)
        self.report("Mixing at input SNRs from {:.0f} to {:.0f} dB.".format(*mixer.snr_db))
        held = Mixer.of(held_clean, held_noise, card, window, mixer.snr_db)
        if not card.traits.is_scale_free:  # the noise keeps its size, however calm the held-out motion is
            held = replace(held, recorded_db=mixer.recorded_db)
        most = _affordable_samples(WORK_PER_CHECK, SCORED_SAMPLES, card) // held.clean.window
        most //= held.clean.channels if card.lead_range else 1
        mixed = held.fixed(int(np.clip(most, 8, max(len(held.clean), 24))), self.seed)
        mixed = mixed.view(np.complex64) if card.traits.is_complex else mixed
        held_out = [Segment(tuple(pair), card.sample_rate) for pair in mixed.swapaxes(0, 1)]
        return self._job(mixer.clean, mixer.mix, held_out, f"{clean_data}, mixed with {noise_data}")
