"""Fine-tuning on noisy ECGs alone: the interference in some stretches is added to the heart in others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import keras
import numpy as np
from numpy.typing import NDArray

from denoisezoo.catalogue import PresetName
from denoisezoo.datasets.pipelines.ecg.recorded import Recorded
from denoisezoo.datasets.pipelines.ecg.window import Array, Window
from denoisezoo.datasets.pipelines.stepwise import stepwise
from denoisezoo.datasets.pipelines.windows import at_model_rate
from denoisezoo.datasets.simulators.random_draws import Rng, log_uniform
from denoisezoo.evaluation.segments import Segment, duration_text, split
from denoisezoo.loading import load
from denoisezoo.runtime.conversion import Block

from .held_out import HeldOut
from .interference import find_interference
from .jobs import check_enough, compiled_trainer
from .loop import Job, Measure
from .rehearsal import Example, Rehearsal, ordinary_noise, played
from .teacher import Teacher

STEPS, PEAK_RATE = 200, 2.5  # the latter is in times the rate for plain `fit`
WINDOW_S, LEADS_PER_BATCH, SCORED_LEADS = 8.192, 12, 48  # the last two count each window's leads
LEAST_INTERFERENCE_S, LEAST_INTERFERENCE_FRACTION = 15, 0.02
FAINTEST_ERROR = 1e-4  # of the signal's power
LARGEST_LOSS_DB = 0.25  # on ordinary recordings, as `_ordinary_loss_db` estimates it
LARGEST_RESCALING = 1.25  # of the error bars to suit the remixes, since they serve for ordinary noise too
BLENDS = (1, 0.85, 0.7, 0.55, 0.4, 0)  # the fractions of the change in the weights to try keeping

REMIX_SNR = Measure(
    "held_out_remix_snr_db",
    "Held-out SNR on remixes",
    "dB",
    higher_is_better=True,
    least_gain=1.0,
    meaning="There is no reference. The held-out score is for remixes: interference from some stretches, "
    "added to other ECG, and compared with the original model's output without it. It shows how much of that "
    "interference is removed, not how close the result is to the true ECG.",
    advice="More recordings with this interference may help.",
)


@dataclass(frozen=True)
class _Remixer:
    rehearsal: Rehearsal
    interference: Sequence[Recorded]

    def _window(self, rng: Rng) -> Window:
        return Window(rng, round(WINDOW_S * self.rehearsal.rate), self.rehearsal.rate)

    def _interference(self, window: Window, count: int, speed: float = 1) -> Array:
        lengths = np.array([len(one.signal) for one in self.interference])
        source = self.interference[window.rng.choice(len(lengths), p=lengths / lengths.sum())]
        return played(window, source, count, speed, 0)

    def example(self, rng: Rng, count: int, is_disturbed: bool) -> Example:
        """Draws an ECG, often with ordinary noise. The teacher labels it before interference is added."""
        window = self._window(rng)
        leads = self.rehearsal.ecg(window, count, own_fraction=0.5)
        if window.chance(0.3 if is_disturbed else 0.7):
            leads += [ordinary_noise(window) for _ in range(count)]
        clean, error = self.rehearsal.labelled(leads, rng)
        # With the teacher's own error as the floor, the loss estimates the error against the true ECG.
        floor = np.mean(error**2) * (1 if is_disturbed else 0.3) + FAINTEST_ERROR
        if is_disturbed:
            gain = log_uniform(rng, 0.35, 2) * (window.episode(2, 12, 0.05) if window.chance(0.1) else 1)
            leads += gain * self._interference(window, count, window.speed(rng.choice([1, 1.12])))
        return np.stack([leads.T, clean, error, np.full_like(clean, floor)], dtype=np.float32)

    def scored_pair(self, rng: Rng, count: int) -> Segment:
        """Draws the user's ECG, if any is free of it, with the interference as it was recorded."""
        window = self._window(rng)
        leads = self.rehearsal.ecg(window, count, own_fraction=1)
        noisy = leads + self._interference(window, count)
        return Segment((noisy.T, self.rehearsal.teacher(leads.T)), self.rehearsal.rate)


def _ordinary_loss_db(run: Callable[[Block], Block], examples: Sequence[Example]) -> float:
    """Estimates the loss of SNR, taking each change from the teacher's output to add to its error."""
    changes = [np.mean((run(noisy)[:, : clean.shape[1]] - clean) ** 2) for noisy, clean, _, _ in examples]
    errors = [np.mean(error**2) + 10 * FAINTEST_ERROR for _, _, error, _ in examples]
    return float(np.mean(10 * np.log10(1 + np.divide(changes, errors))))


def _blend(
    model: keras.Model, original: Sequence[NDArray[np.float32]], loss_db: Callable[[], float]
) -> tuple[float, float]:
    """Moves the weights back until `loss_db` is small. Returns the fraction of the change kept, and that."""
    tuned = model.get_weights()
    for kept in BLENDS:
        model.set_weights([old + kept * (new - old) for old, new in zip(original, tuned, strict=True)])
        if (loss := loss_db()) <= LARGEST_LOSS_DB:
            break
    return kept, loss


def _held_apart(stretches: Sequence[Array], rate: float, seed: int) -> list[list[Array]]:
    segments = [Segment((stretch,), rate, number) for number, stretch in enumerate(stretches)]
    parts = split(segments, seed)[:2] if segments else ([], [])
    return [[segment.signals[0] for segment in part] for part in parts]


def remixing_job(
    preset: PresetName, noisy: Sequence[Segment], steps: int | None, seed: int, report: Callable[[str], None]
) -> Job | None:
    """Prepares training on remixes, or returns None if the recordings hold nothing to learn."""
    teacher, steps = Teacher(preset), steps or STEPS
    card, rate = teacher.card, teacher.card.sample_rate
    data = check_enough(noisy, card, "noisy recordings")
    stretches = [stretch[0] for segment in noisy for stretch in at_model_rate([segment], card)]
    found = find_interference(stretches, rate, teacher)
    disturbed, free, whole = (sum(map(len, part)) for part in (found.interference, found.ecgs, stretches))
    report(
        f"Read {data}. Found {duration_text(disturbed, card)} of interference that {card.name} leaves in, "
        f"and {duration_text(free, card)} of ECG without it."
    )
    if disturbed < max(LEAST_INTERFERENCE_S * rate, LEAST_INTERFERENCE_FRACTION * whole):
        return None
    rng = np.random.default_rng(seed)
    training, held = (
        _Remixer(Rehearsal(teacher, ecgs, rng), [Recorded(one.astype(np.float32), rate) for one in noise])
        for ecgs, noise in zip(
            _held_apart(found.ecgs, rate, seed), _held_apart(found.interference, rate, seed), strict=True
        )
    )
    counts = [stretch.shape[1] for stretch in stretches]

    def batch(step: int) -> NDArray[np.float32]:
        rng = np.random.default_rng([seed, step, 1])
        count = int(rng.choice(counts))
        rows = range(2 * max(LEADS_PER_BATCH // count // 2, 1))
        return np.stack([training.example(rng, count, row % 2 == 0) for row in rows], axis=1)

    scored = [int(count) for count in rng.choice(counts, max(round(SCORED_LEADS / np.mean(counts)), 12))]
    model = load(preset)
    held_out = HeldOut([held.scored_pair(rng, count) for count in scored], model)
    ordinary, original = [held.example(rng, count, False) for count in scored * 2], model.get_weights()

    def finish() -> None:
        kept, loss_db = _blend(model, original, lambda: _ordinary_loss_db(held_out.run, ordinary))
        report(f"Kept {kept:.0%} of the change, at an estimated cost of {loss_db:.2f} dB on ordinary noise.")
        held_out.calibrate_error_bars(LARGEST_RESCALING)

    return Job(
        model,
        stepwise(batch, 0, card.input_channels, targets=3),
        steps,
        lambda _: held_out.snr_db(),
        REMIX_SNR,
        f"{data}, with no reference",
        compiled_trainer(model, steps, PEAK_RATE),
        baselines=held_out.baselines(),
        seed=seed,
        checks=1,  # only when the learning rate has fallen do the weights settle close to the teacher's
        finish=finish,
    )
