"""Rewrites the score tables of the README and of docs/ecg.md from the presets' cards.

python benchmarks/score_tables.py
"""

from collections.abc import Sequence
from typing import NamedTuple

from pages import markdown_table, rewrite

import denoisezoo as dz

CARDS = dz.presets()
SETS = {"qt": "QT", "arrhythmia": "arrhythmia"}
ECG_METHODS = ("ecg", "ecg_leads", "ecg_live", "band-pass", "NeuroKit2")
Measures = dict[str, tuple[str, int]]  # each heading's measure on the cards, and its decimals


def figure(method: str, measure: str, decimals: int = 1, card: str | None = None) -> str:
    """Gives a method's score from its own card, or else from that of `card` or `ecg`. It may have none."""
    for name in (card,) if card else (method, "ecg", "ecg_leads"):
        if name in CARDS and measure in (row := CARDS[name].scores.get(method, {})):
            return f"{row[measure]:,.{decimals}f}"
    return ""


def _named(method: str) -> str:
    return f"`{method}`" if method in CARDS else method


def by_method(measures: Measures, methods: Sequence[str] = ECG_METHODS) -> str:
    """Makes a table with a row for each measure, and a column for each method that has any of them."""
    columns = {m: [figure(m, *measure) for measure in measures.values()] for m in methods}
    columns = {_named(method): cells for method, cells in columns.items() if any(cells)}
    return markdown_table(["", *columns], zip(measures, *columns.values(), strict=True), 1)


def for_both_sets(measures: Measures) -> Measures:
    return {
        f"{label}, {heading}": (f"{name}_{measure}", decimals)
        for name, label in SETS.items()
        for heading, (measure, decimals) in measures.items()
    }


def ecg_tables() -> dict[str, str]:
    faithfulness = {
        "P waves of complete block: median": ("dissociated_p_kept", 2),
        "the same: 10th percentile": ("dissociated_p_10th_percentile_kept", 2),
        "the same under 20 µV of muscle noise: median": ("dissociated_p_muscle_kept", 2),
        "a blocked P wave under 100 µV of motion: median": ("blocked_p_motion_kept", 2),
        "ventricular rhythms: windows under half height, %": ("ventricular_under_half_percent", 1),
        "the same: 5th percentile": ("ventricular_5th_percentile_kept", 2),
        "pacing spikes: 10th percentile": ("spikes_10th_percentile_kept", 2),
        "ringing before them: 90th percentile, µV": ("spike_ringing_uv", 0),
        "ST elevation in V2 alone: median": ("st_in_v2_kept", 2),
        "a Q wave in III alone: median": ("q_in_iii_kept", 2),
    }
    noises = {"wander": "bw", "motion": "em", "muscle": "ma", "mixed": "mix", "as recorded": "as_recorded"}
    stress = {"**mean**": ("snr_db", 2)} | {name: (f"{kind}_snr_db", 1) for name, kind in noises.items()}
    waveforms = {
        "QRS height of normal beats, %": ("normal_qrs_error_percent", 2),
        "of ventricular beats, %": ("ventricular_qrs_error_percent", 2),
        "ST level, µV": ("st_error_uv", 1),
        "on leads with ST deviation, µV": ("deviating_st_error_uv", 1),
    }
    detection = {
        f"{level} dB: {heading}": (measure.format(level), decimals)
        for level in (-6, -12)
        for heading, measure, decimals in (
            ("F1 before", "f1_before_at_{}_db", 3),
            ("F1 after", "f1_after_at_{}_db", 3),
            ("errors removed, %", "errors_removed_at_{}_db_percent", 0),
        )
    }
    activities = ("finger tapping", "arm waving", "wrist rotation", "fist", "electrode tapping")
    wrists = {"**mean**": ("wrists_snr_db", 1)}
    wrists |= {name: (f"wrists_{name.replace(' ', '_')}_snr_db", 1) for name in activities}
    conditions = ("all electrodes", "one electrode", "as recorded")
    leads = {f"{name}, dB": (f"twelve_leads_{name.replace(' ', '_')}_snr_db", 1) for name in conditions}
    leads["largest II - I - III, µV"] = ("twelve_leads_einthoven_uv", 0)
    error_bars = for_both_sets(
        {
            "coverage of 90% intervals, %": ("coverage_percent", 1),
            "lowest of any noise and level": ("lowest_coverage_percent", 1),
            "highest": ("highest_coverage_percent", 1),
            "rank correlation": ("error_rank_correlation", 2),
        }
    )
    error_bars["Wrists, rank correlation"] = ("wrists_error_rank_correlation", 2)
    error_bars["Challenge 2017, area under the ROC curve"] = ("challenge_noisy_auc", 2)
    presets = [CARDS[name] for name in ECG_METHODS if name in CARDS]
    sizes = [
        ["parameters", *(f"{card.parameters:,}" for card in presets)],
        [
            "multiply-adds for each second of a lead",
            *(f"{card.multiply_adds_per_sample * card.sample_rate / 1e6:.1f} M" for card in presets),
        ],
        ["training steps", *(f"{card.recipe['steps']:,}" for card in presets)],
        ["training, CPU minutes", *(f"{card.recipe['training_cpu_seconds'] / 60:.0f}" for card in presets)],
    ]
    return {
        "faithfulness": by_method(faithfulness),
        "stress": by_method(for_both_sets(stress)),
        "waveforms": by_method(for_both_sets(waveforms)),
        "detection": by_method(for_both_sets(detection)),
        "wrists": by_method(wrists),
        "twelve leads": by_method(leads),
        "error bars": by_method(error_bars),
        "sizes": markdown_table(["", *(_named(card.name) for card in presets)], sizes, 1),
    }


class Headline(NamedTuple):
    page: str
    job: str
    measure: str
    wording: str  # of the score
    peer: str  # the method beside it on the card
    peer_label: str


HEADLINES = {
    "ecg": Headline(
        "ecg",
        "any lead at 50 to 8,000 Hz: wander, motion, muscle noise and hum; with error bars",
        "qt_snr_db",
        "{} dB SNR",
        "band-pass",
        "band-pass",
    ),
    "ecg_leads": Headline(
        "ecg",
        "2 to 16 leads together, to 150 Hz; with error bars",
        "twelve_leads_one_electrode_snr_db",
        "{} dB with a loose electrode",
        "ecg",
        "lead by lead",
    ),
    "ecg_live": Headline(
        "ecg",
        "one lead as a stream, half a second late; for a microcontroller",
        "qt_snr_db",
        "{} dB",
        "band-pass",
        "band-pass",
    ),
    "gyro": Headline(
        "gyro",
        "any gyroscope at 20 to 8,000 Hz: white noise and vibration, but not drift",
        "shaken_snr_db",
        "{} dB",
        "low-pass with hindsight",
        "a low-pass tuned with hindsight",
    ),
    "gyro_live": Headline(
        "gyro",
        "the same as a stream, 25 ms late; for a microcontroller",
        "shaken_snr_db",
        "{} dB",
        "best causal low-pass",
        "the best causal low-pass",
    ),
    "gyro_euroc": Headline(
        "calibration",
        "calibration of the EuRoC dataset's sensor, and no other",
        "attitude_deg",
        "{}° of attitude error",
        "linear_calibration",
        "a fixed calibration",
    ),
    "chirp": Headline(
        "chirp",
        "real or complex, any length, up to eight components",
        "gain, white noise at 0 dB",
        "a gain of {} dB at 0 dB",
        "STFT garrote",
        "STFT thresholding",
    ),
    "semantic_pps": Headline(
        "polynomial_phase",
        "the polynomial-phase paper's model: one complex chirp in white noise",
        "mean gain, -6 to 8 dB",
        "a gain of {} dB",
        "maximum likelihood, told the order",
        "maximum likelihood",
    ),
    "adversarial_ecgid": Headline(
        "adversarial",
        "the adversarial paper's model for the ECG-ID database",
        "snr_db",
        "{} dB",
        "least_squares",
        "least squares",
    ),
    "adversarial_euroc": Headline(
        "adversarial",
        "the same for the EuRoC dataset's gyroscope, and no other",
        "snr_db",
        "{} dB",
        "least_squares",
        "least squares",
    ),
}


def headlines() -> str:
    rows = (
        [
            f"[`{name}`](docs/{page}.md)",
            job,
            reads.format(figure(name, measure)),
            f"{label} {figure(peer, measure, card=name)}",
        ]
        for name, (page, job, measure, reads, peer, label) in HEADLINES.items()
    )
    return markdown_table(["preset", "job", "on held-out data", "beside"], rows, 4)


def tables() -> dict[tuple[str, str], str]:
    """Gives every table by its page and its section's name."""
    return {("../README.md", "presets"): headlines()} | {
        ("ecg.md", name): t for name, t in ecg_tables().items()
    }


def main() -> None:
    for (page, section), table in tables().items():
        rewrite(page, section, table)


if __name__ == "__main__":
    main()
