"""The ECG presets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import keras
import numpy as np
from scipy.signal import resample_poly
from scipy.stats import norm

from denoisezoo.datasets.pipelines.ecg.lead_mixing import LeadMixer
from denoisezoo.datasets.pipelines.ecg.mixing import EcgMixer, Example
from denoisezoo.datasets.pipelines.stepwise import stepwise
from denoisezoo.models.ecg_leads_unet import ecg_leads_unet, start_from, widen_error_bars
from denoisezoo.models.ecg_live_unet import ecg_live_unet
from denoisezoo.models.ecg_unet import ecg_unet
from denoisezoo.models.error_bars import DenoiserWithStd, Detach
from denoisezoo.scoring import snr_db
from denoisezoo.training.ecg_loss import EcgLoss
from denoisezoo.training.soap import annealed_soap

from .checkpoints import fit_resumably
from .ecg_data import TRAINING_DATA, mixer_settings, quieter_half
from .precision import fast_precision
from .protocols.ecg_scores import score, score_leads
from .protocols.ecg_stress import LEVELS_DB, STARTS_S, Array, stress_set
from .protocols.ecg_twelve_leads import SCORED, twelve_lead_cases
from .recipe import Recipe, Trained, Workspace

SAMPLE_RATE = 250
CARD = {"kind": "ecg", "sample_rate": SAMPLE_RATE, "training_data": TRAINING_DATA, "licence": "Apache-2.0"}
# How often a window's heart comes from each group.
HEARTS = {
    "qt": 0.31,
    "arrhythmia": 0.25,
    "twelve_leads": 0.16,
    "small_hearts": 0.03,
    "ventricular": 0.07,
    "hand_held": 0.04,
    "composed": 0.10,
    "simulated": 0.04,
}
LAST_HEARTS = HEARTS | {"qt": 0.34, "arrhythmia": 0.29, "twelve_leads": 0.11, "hand_held": 0.02}
LAST_LIVE_HEARTS = HEARTS | {"arrhythmia": 0.2, "twelve_leads": 0.13, "ventricular": 0.11, "composed": 0.14}
# The (windows, samples, leads) of the batches, in a cycle.
# The odd lengths teach the ends of recordings, and the short ones short recordings.
SHAPES = [
    *[(20, 4096, 1)] * 8,
    (20, 3400, 1),
    *[(20, 4096, 1)] * 8,
    (24, 2500, 1),
    (20, 3900, 1),
    (32, 700, 1),
]
FIRST_STAGE_STEPS, STEPS = 46_000, 52_000
LOSS = EcgLoss(SAMPLE_RATE, twins=2, twin_weight=5, envelope_weight=0.35, with_std=True)

LEADS_SAMPLE_RATE, LEADS_EARLY_STEPS, LEADS_FIRST_STEPS = 500, 4_000, 15_000
LEADS_LOSS = EcgLoss(LEADS_SAMPLE_RATE, twins=1, twin_weight=3, with_std=True)
LEADS_HEARTS = {
    "qt": 0.36,
    "arrhythmia": 0.32,
    "twelve_leads": 0.2,
    "small_hearts": 0.01,
    "ventricular": 0.04,
    "composed": 0.07,
}
_TWELVE, _TWO = (3, 4096, 12), (9, 8192, 2)
LEADS_SHAPES = [
    *(_TWELVE, _TWO, _TWELVE, (5, 6144, 5), (9, 8000, 2), (2, 6000, 12), _TWO),
    *((10, 3800, 3), _TWELVE, _TWO, (4, 4096, 8), _TWELVE, _TWO, (4, 1900, 16)),
]


class _LeadsStage(NamedTuple):
    steps: int
    peak_rate: float
    twin_weight: float
    mixing: Mapping[str, Any]  # fields of `LeadMixer`
    shapes: Sequence[tuple[int, int, int]]


_MORE_TWELVE, _MORE_TWO = (4, 4096, 12), (12, 8192, 2)
# Each draws more loose electrodes, and more twins whose change only one or two leads show.
LEADS_STAGES = [
    _LeadsStage(
        steps=22_000,
        peak_rate=1e-3,
        twin_weight=3,
        mixing={"varied_electrodes": 0.6, "twin_probabilities": (0.22, 0.4, 0.05, 0.05, 0.28)},
        shapes=[
            *(_MORE_TWELVE, _MORE_TWO, _MORE_TWELVE, (6, 6144, 5), (8, 12_000, 2), (3, 5400, 12), _MORE_TWO),
            *(_MORE_TWELVE, (12, 3800, 3), _MORE_TWELVE, _MORE_TWO, (5, 4096, 8), _MORE_TWELVE, _MORE_TWO),
            *((3, 6000, 12), (5, 1900, 16)),
        ],
    ),
    _LeadsStage(
        steps=2_000,
        peak_rate=2e-4,
        twin_weight=4,
        mixing={
            "loose_electrodes": 0.46,
            "varied_electrodes": 0.5,
            "twin_probabilities": (0.15, 0.32, 0.04, 0.04, 0.45),
        },
        shapes=[_MORE_TWELVE, _MORE_TWO, (3, 5000, 12), _MORE_TWELVE, (6, 6144, 5), _MORE_TWELVE, _MORE_TWO],
    ),
]
LEADS_STEPS = LEADS_FIRST_STEPS + sum(stage.steps for stage in LEADS_STAGES)


@contextmanager
def _training_mode(core: keras.Model) -> Iterator[None]:
    """Lets the error bars' gradient into the network, and uses bfloat16 on a CPU that is fast at it."""
    detaching = [layer for layer in core.layers if isinstance(layer, Detach)]
    for layer in detaching:
        layer.passes_gradient = True
    with fast_precision(x for x in core.layers if not x.name.startswith(("front_end", "back_end"))):
        yield
    for layer in detaching:
        layer.passes_gradient = False


def _validation(space: Workspace) -> Callable[[keras.Model], dict[str, float]]:
    held_out = stress_set("qt", "validation", space)
    inputs = {kind: held_out.noisy(kind, 0) for kind in held_out.noises} | {"as_recorded": held_out.recorded}

    def validate(model: keras.Model) -> dict[str, float]:
        outputs = (model.predict(x.T[..., None], batch_size=12, verbose=0)[..., 0].T for x in inputs.values())
        return {f"validation_{name}_db": held_out.snr_db(y) for name, y in zip(inputs, outputs, strict=True)}

    return validate


def _fit(
    model: keras.Model,
    batch: Callable[[int], Any],
    loss: EcgLoss,
    peak_rate: float,
    steps: int,
    space: Workspace,
) -> float:
    """Runs one rise and fall of the learning rate. `batch` draws a step's batch."""
    model.compile(annealed_soap(peak_rate, steps), loss, jit_compile=False)
    channels = model.input_shape[-1]
    batches_from = partial(stepwise, batch, channels=channels, targets=len(Example._fields) - 1)
    validate = (_validation if channels else _twelve_lead_validation)(space)
    return fit_resumably(model, batches_from, steps, space.work / model.name, 2000, validate)


def _side_by_side(model: DenoiserWithStd) -> keras.Model:
    """The same layers with the clean leads and their deviations in one output, as `EcgLoss` takes them."""
    return keras.Model(model.core.input, keras.ops.concatenate(model.core.outputs, axis=-1), name=model.name)


def _for_finishing(mixer: EcgMixer, hearts: Mapping[str, float], **changes: Any) -> EcgMixer:
    """Gives the mixer that each recipe ends on, with more Gaussian noise, breathing, and quieter hearts."""
    groups = {name: replace(mixer.groups[name], probability=often) for name, often in hearts.items()}
    groups |= {name: quieter_half(groups[name]) for name in ("small_hearts", "hand_held") if name in groups}
    return replace(mixer, groups=groups, more_gaussian=0.17, breathing=0.25, **changes)


def _first_stage_of_ecg(space: Workspace, seed: int, steps: int) -> tuple[DenoiserWithStd, EcgMixer, float]:
    keras.utils.set_random_seed(seed)
    model = ecg_unet(SAMPLE_RATE, name="ecg")
    mixer = EcgMixer(**mixer_settings(space, SAMPLE_RATE, HEARTS, steps), twins=2)
    with _training_mode(model.core):
        batch = partial(mixer.batch, seed, shapes=SHAPES)
        return model, mixer, _fit(_side_by_side(model), batch, LOSS, 2.5e-3, steps, space)


def train_ecg(space: Workspace, seed: int, steps: int) -> Trained:
    first_steps = steps * FIRST_STAGE_STEPS // STEPS
    model, mixer, seconds = _first_stage_of_ecg(space, seed, first_steps)
    batch = partial(
        _for_finishing(mixer, LAST_HEARTS, twins=1, more_stress=0.35).batch, seed + 1, shapes=SHAPES
    )
    with _training_mode(model.core):
        seconds += _fit(_side_by_side(model), batch, replace(LOSS, twins=1), 5e-4, steps - first_steps, space)
    return model, seconds


def train_ecg_live(space: Workspace, seed: int, steps: int) -> Trained:
    """Ends with a stage that has more ventricular rhythms and no electrode taps.

    A network this small cannot tell a bout of taps from ventricular tachycardia, so it must keep both.
    """
    model, first_steps = ecg_live_unet(SAMPLE_RATE, name="ecg_live"), steps * 9 // 11
    mixer = EcgMixer(**mixer_settings(space, SAMPLE_RATE, HEARTS, steps), twins=1, holds_gaps=True)
    last = _for_finishing(
        mixer, LAST_LIVE_HEARTS, noise=replace(mixer.noise, has_taps=False), more_stress=0.15
    )
    loss, shapes = EcgLoss(SAMPLE_RATE, mixer.twins, twin_weight=2), [(14, 4096, 1)]
    seconds = _fit(model, partial(mixer.batch, seed, shapes=shapes), loss, 3e-3, first_steps, space)
    seconds += _fit(
        model, partial(last.batch, seed + 1, shapes=shapes), loss, 1.5e-3, steps - first_steps, space
    )
    return model, seconds


def _twelve_lead_validation(space: Workspace) -> Callable[[keras.Model], dict[str, float]]:
    cases = list(islice(twelve_lead_cases("validation", space), 0, 200, 3))

    def validate(model: keras.Model) -> dict[str, float]:
        snrs: dict[str, list[float]] = {}
        outputs = model.predict(np.array([noisy for _, noisy, _ in cases]), batch_size=4, verbose=0)
        for (condition, _, reference), output in zip(cases, outputs, strict=True):
            snrs.setdefault(condition, []).append(float(snr_db(reference[SCORED], output[SCORED, :12])))
        return {f"validation_{condition}_db": float(np.mean(values)) for condition, values in snrs.items()}

    return validate


def _first_stage_of_leads(
    space: Workspace, seed: int, steps: int, mixer: LeadMixer
) -> tuple[DenoiserWithStd, float]:
    """Carries on from the first stage of `ecg`, which is trained first unless its checkpoint is there."""
    model = ecg_leads_unet(LEADS_SAMPLE_RATE, cancels_electrodes=False, name="ecg_leads")
    start_from(model, _first_stage_of_ecg(space, seed, steps * FIRST_STAGE_STEPS // LEADS_FIRST_STEPS)[0])
    later = replace(_for_finishing(mixer, LEADS_HEARTS), more_gaussian=0.1)

    def batch(step: int) -> Any:
        is_early = step < steps * LEADS_EARLY_STEPS // LEADS_FIRST_STEPS
        return (mixer if is_early else later).batch(seed, step, LEADS_SHAPES)

    with _training_mode(model.core):
        return model, _fit(_side_by_side(model), batch, LEADS_LOSS, 8e-4, steps, space)


def _later_stage_of_leads(
    space: Workspace, seed: int, steps: int, mixer: LeadMixer, model: DenoiserWithStd, stage: _LeadsStage
) -> float:
    changed = replace(_for_finishing(mixer, LEADS_HEARTS), more_gaussian=0.08, **stage.mixing)
    batch = partial(changed.batch, seed, shapes=stage.shapes)
    loss = replace(LEADS_LOSS, twin_weight=stage.twin_weight)
    with _training_mode(model.core):
        return _fit(_side_by_side(model), batch, loss, stage.peak_rate, steps, space)


def _calibrate_leads(model: DenoiserWithStd, space: Workspace) -> None:
    """Scales the error bars to hold nine errors in ten on held-out pairs of leads, its hardest case."""
    held_out = stress_set("qt", "validation", space)

    def in_pairs(cuts: Array) -> Array:
        cuts = resample_poly(cuts, LEADS_SAMPLE_RATE, SAMPLE_RATE, padtype="line")
        return cuts.T.reshape(-1, 2, len(STARTS_S), len(cuts))[:, :, 0].swapaxes(1, 2)

    noisy = [in_pairs(held_out.noisy(kind, db)) for kind in held_out.noises for db in LEVELS_DB]
    clean, std = model.core.predict(np.concatenate(noisy), batch_size=len(noisy[0]), verbose=0)
    errors = np.abs(clean - np.tile(in_pairs(held_out.reference), (len(noisy), 1, 1))) / std
    widen_error_bars(model, float(np.quantile(errors, 0.9) / norm.ppf(0.95)))


def train_ecg_leads(space: Workspace, seed: int, steps: int) -> Trained:
    """After a first stage, adds the estimates that cancel a loose electrode, and runs `LEADS_STAGES`."""

    def scaled(stage_steps: int) -> int:
        return max(steps * stage_steps // LEADS_STEPS, 1)

    mixer = LeadMixer(**mixer_settings(space, LEADS_SAMPLE_RATE, LEADS_HEARTS, steps), twins=1)
    earlier, seconds = _first_stage_of_leads(space, seed, scaled(LEADS_FIRST_STEPS), mixer)
    model = ecg_leads_unet(LEADS_SAMPLE_RATE, name="ecg_leads")
    start_from(model, earlier)
    for stage_seed, stage in enumerate(LEADS_STAGES, seed + 1):
        seconds += _later_stage_of_leads(space, stage_seed, scaled(stage.steps), mixer, model, stage)
    _calibrate_leads(model, space)
    return model, seconds


RECIPES = {
    "ecg": Recipe(
        card=CARD | {"description": "Removes wander, motion, muscle and white noise and hum from any lead."},
        seed=1,
        steps=STEPS,
        train=train_ecg,
        score=score,
    ),
    "ecg_leads": Recipe(
        card=CARD
        | {
            "sample_rate": LEADS_SAMPLE_RATE,
            "alignment": 2048,
            "contexts_per_window": 12,
            "description": "Cleans 2 to 16 leads of one heart together, and keeps their relations.",
        },
        seed=1,
        steps=LEADS_STEPS,
        train=train_ecg_leads,
        score=score_leads,
    ),
    "ecg_live": Recipe(
        card=CARD
        | {"description": "Cleans a lead as it arrives, under half a second late. Fits a microcontroller."},
        seed=1,
        steps=44_000,
        train=train_ecg_live,
        score=score,
    ),
}
