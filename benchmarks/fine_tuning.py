"""The figures of docs/fine_tuning.md.

python benchmarks/fine_tuning.py ecg-id|fit|noise --data FOLDER
python benchmarks/fine_tuning.py no-reference [INTERFERENCE ...] --data FOLDER
python benchmarks/fine_tuning.py presets [NAME ...]
"""

import os
import subprocess
import tempfile
import time
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from arguments import workspace_parser

import denoisezoo as dz
from denoisezoo.cli.printing import print_scores, print_table
from denoisezoo.datasets.ecg_id import SAMPLE_RATE, TEST_PERSONS, EcgId
from denoisezoo.datasets.example_signals import example_signal
from denoisezoo.evaluation.user_recordings import Reader
from denoisezoo.recipes.protocols.adversarial_tasks import ecg_id_task
from denoisezoo.recipes.protocols.ecg_error_bars import NINETY_PERCENT
from denoisezoo.recipes.protocols.ecg_faithfulness import p_waves, pacing_spikes, ventricular_rhythms
from denoisezoo.recipes.protocols.ecg_stress import Array, high_passed, records, stress_set
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.recipes.tuning.remixing import remixing_job
from denoisezoo.scoring import snr_db

if TYPE_CHECKING:
    import keras

RATE = 250
INTERFERENCES = ("railway hum", "stimulator", "tremor", "sweep")


def command(*arguments: object) -> None:
    before = os.times()
    subprocess.run(["denoisezoo", *map(str, arguments)], check=True)
    spent = np.subtract(os.times(), before)
    print(
        f"{arguments[0]} took {spent[2] + spent[3]:.0f} CPU seconds, {spent[4]:.0f} s by the clock\n",
        flush=True,
    )


def faithfulness(preset: str | Path, space: Workspace) -> dict[str, float]:
    def method(signal: Array, rate: float) -> Array:
        return dz.denoise(signal, preset, rate)

    kept = p_waves(method, "test", space, False) | ventricular_rhythms(method, "test", space, False)
    return kept | pacing_spikes(method, "test", space)


def coverage_percent(preset: str | Path, noisy: Array, reference: Array, rate: float) -> float:
    clean, std = dz.denoise(noisy, preset, rate, return_std=True)
    return 100 * float(np.mean(np.abs(clean - reference) <= NINETY_PERCENT * std))


def ecg_id(space: Workspace, scratch: Path) -> None:
    """The documented commands, on every record of the persons who are not for testing."""
    assert space.data, "Pass --data FOLDER."
    with zipfile.ZipFile(space.data / f"{EcgId.ARCHIVE}.zip") as archive:
        archive.extractall(scratch)
    train, test, tuned = scratch / EcgId.ARCHIVE, scratch / "test", scratch / "ecg_id"
    test.mkdir()
    for person in TEST_PERSONS:
        (train / f"Person_{person:02}").rename(test / f"Person_{person:02}")
    columns = "--noisy-columns", "ECG I", "--clean-columns", "ECG I filtered"
    command("finetune", "ecg", train, *columns, "-o", tuned)
    command("evaluate", tuned, test, *columns)
    for preset in ("ecg", tuned):
        figure = ecg_id_task(space).snr_db(partial(dz.denoise, preset=preset, sample_rate=SAMPLE_RATE))[
            "test"
        ]
        print(f"{Path(preset).name} by the paper's protocol: {figure:.2f} dB")
    pairs = np.array([record["signal"] for record in records(EcgId, "test", space)], float).transpose(2, 1, 0)
    covered = coverage_percent(tuned, pairs[0], pairs[1] - pairs[1].mean(axis=0), SAMPLE_RATE)
    print_scores({"fine-tuned": faithfulness(tuned, space) | {"coverage_percent": covered}})


def interference(kind: str, samples: int, rng: np.random.Generator) -> Array:
    """Of unit power. None of these is in the presets' training data."""

    def phase(hz: float, wander: float) -> Array:
        drift = np.sin(2 * np.pi * (rng.uniform(0.05, 0.3) * np.arange(samples) / RATE + rng.random()))
        return 2 * np.pi * (rng.random() + np.cumsum(hz * (1 + wander * drift)) / RATE)

    match kind:
        case "railway hum":
            wave = np.sin(phase(16.7, 0.003))
        case "stimulator":
            wave = np.exp(60 * (np.cos(phase(rng.uniform(6, 9), 0)) - 1))
        case "tremor":
            wave = np.sin(phase(rng.uniform(4, 6), 0.08)) * (1 + 0.5 * np.sin(phase(0.2, 0.3)))
        case "sweep":
            wave = np.sin(phase(18, 0.7))
    return (wave - wave.mean()) / wave.std()


def disturbed(clean: Array, kind: str, level_db: float, rng: np.random.Generator) -> Array:
    waves = np.stack([interference(kind, len(clean), rng) for _ in clean.T], axis=1)
    return clean + waves * clean.std(axis=0) * 10 ** (-level_db / 20)


def no_reference(space: Workspace, scratch: Path, chosen: list[str]) -> None:
    """Tunes on ten minutes of the first four QT test records, and scores on 40 cuts of the other ten."""
    stress, rng = stress_set("qt", "test", space), np.random.default_rng(0)
    lead = records(dz.datasets.QtDatabase, "test", space)[0]["signal"][: 600 * RATE, :1].astype(float)
    hum = interference("railway hum", len(lead), rng)[:, None] * high_passed(lead, RATE).std()
    in_odd_minutes = lead + hum * (np.arange(len(lead)) // (60 * RATE) % 2)[:, None]
    files, theirs = stress.reference[:, :40:2], np.s_[:, 48::3]

    def in_half_of_the_files(kind: str, level_db: float) -> list[Array]:
        return [*disturbed(files[:, ::2], kind, level_db, rng).T, *files[:, 1::2].T]

    users = {
        ("railway hum", 0): [in_odd_minutes],
        ("stimulator", 0): in_half_of_the_files("stimulator", 0),
        ("tremor", 10): in_half_of_the_files("tremor", 10),
    }
    noises = {kind: noise[theirs] for kind, noise in stress.noises.items()}
    others = replace(
        stress, recorded=stress.recorded[theirs], reference=stress.reference[theirs], noises=noises
    )
    unseen = {kind: disturbed(others.reference, kind, level_db, rng) for kind, level_db in users}

    def scored(preset: str | Path, kinds: list[str]) -> dict[str, float]:
        row = {kind: others.snr_db(dz.denoise(unseen[kind], preset, RATE)) for kind in kinds}
        by_noise = others.snr_by_noise(lambda cuts, rate: dz.denoise(cuts, preset, rate))
        row["ordinary noise"] = float(np.mean([*by_noise.values()]))
        row["as recorded"] = others.snr_db(dz.denoise(others.recorded, preset, RATE))
        for name, noisy in {kinds[0]: unseen[kinds[0]], "mixed noise": others.noisy("mix", 6)}.items():
            row[f"{name}, coverage_percent"] = coverage_percent(preset, noisy, others.reference, RATE)
        return row | faithfulness(preset, space)

    users = {key: recordings for key, recordings in users.items() if key[0] in (chosen or unseen)}
    scores = {"ecg": scored("ecg", [kind for kind, _ in users])}
    for (kind, _), recordings in users.items():
        started = time.process_time()
        print(dz.finetune("ecg", scratch / kind, noisy=recordings, sample_rate=RATE, report=print))
        print(f"{time.process_time() - started:.0f} CPU seconds", flush=True)
        scores[kind] = scored(scratch / kind, [kind])
    print_scores(scores)
    ordinary = Reader(dz.presets()["ecg"], RATE).singles(list(stress.recorded[:, :40:2].T))
    print("Trains on the files as recorded:", remixing_job("ecg", ordinary, None, 0, print) is not None)


def hearts(space: Workspace) -> tuple[Array, Array]:
    """Eight minutes from four QT validation records, and twelve from the other two, as 30 s columns."""
    cuts = stress_set("qt", "validation", space).reference
    return cuts[:, :48:3], cuts[:, 48:]


def model_snr(model: "keras.Model", noisy: Array, clean: Array) -> float:
    return snr_db(clean.T, model.predict_on_batch(noisy.T[..., None])[..., 0], axis=1).mean()


def plain_fit(space: Workspace, scratch: Path) -> None:
    (train, test), rows = hearts(space), []
    for kind, level_db in zip(INTERFERENCES, (0, 0, 10, 10), strict=True):
        rng, model = np.random.default_rng(0), dz.load("ecg")
        noisy, unseen = (disturbed(clean, kind, level_db, rng) for clean in (train, test))
        before, started = model_snr(model, unseen, test), time.process_time()
        model.fit(dz.datasets.pairs(noisy, train, "ecg", sample_rate=RATE), epochs=10, verbose=0)
        seconds, after = time.process_time() - started, model_snr(model, unseen, test)
        rows.append([kind, str(level_db), *(f"{x:.1f}" for x in (before, after, after - before, seconds))])
    print_table(["interference", "input, dB", "before", "after", "gain", "CPU seconds"], rows)


def recorded_noise(space: Workspace, scratch: Path) -> None:
    (train, test), rng = hearts(space), np.random.default_rng(0)
    noise = [0.2 * interference("stimulator", 10 * RATE, rng) for _ in range(12)]
    unseen = disturbed(test, "stimulator", 0, rng)
    started, tuned = time.process_time(), scratch / "tuned"
    print(dz.finetune("ecg_live", tuned, clean=list(train.T), noise=noise, sample_rate=RATE, report=print))
    print(f"{time.process_time() - started:.0f} CPU seconds")
    for name, preset in {"before": "ecg_live", "after": str(tuned)}.items():
        print(
            f"Other persons, {name}: {snr_db(test, dz.denoise(unseen, preset, RATE), axis=0).mean():.1f} dB"
        )


def every_preset(names: list[str], scratch: Path) -> None:
    """40,000 simulated samples with a tone on top of their usual noise, for 100 steps."""
    for name in names or dz.presets():
        card = dz.presets()[name]
        noisy, clean = example_signal(card.kind, 40_000, card.sample_rate, seed=1)
        tone = np.exp(2j * np.pi * 0.06 * np.arange(len(clean)))
        noisy = (noisy.T + 0.5 * clean.std() * (tone if card.traits.is_complex else tone.real)).T
        if card.channels > noisy[0].size and card.traits.axes:
            noisy = np.hstack([noisy, np.tile([0, 0, 9.8], (len(noisy), 1))])
        started = time.process_time()
        outcome = dz.finetune(
            name, scratch / name, noisy=noisy, clean=clean, sample_rate=card.sample_rate, steps=100
        )
        print(
            f"{name}: {outcome.steps} steps, {time.process_time() - started:.0f} CPU seconds\n{outcome}",
            flush=True,
        )


def main() -> None:
    parts = {"ecg-id": ecg_id, "fit": plain_fit, "noise": recorded_noise}
    parser = workspace_parser(__doc__)
    parser.add_argument("part", choices=[*parts, "no-reference", "presets"])
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    if options.part == "ecg-id" and not options.data:
        parser.error("ecg-id needs --data")
    with tempfile.TemporaryDirectory() as scratch:
        if options.part == "presets":
            every_preset(options.names, Path(scratch))
        elif options.part == "no-reference":
            no_reference(Workspace(options.data, options.work), Path(scratch), options.names)
        else:
            parts[options.part](Workspace(options.data, options.work), Path(scratch))


if __name__ == "__main__":
    main()
