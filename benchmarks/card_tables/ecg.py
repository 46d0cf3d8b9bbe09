"""The score tables of the ECG presets."""

from pages import markdown_table

from . import CARDS, Measures, by_method, label

PAGE = "ecg.md"
SETS = {"qt": "QT", "arrhythmia": "arrhythmia"}
METHODS = ("ecg", "ecg_leads", "ecg_live", "band-pass", "NeuroKit2")


def for_both_sets(measures: Measures) -> Measures:
    return {
        f"{title}, {heading}": (f"{name}_{measure}", decimals)
        for name, title in SETS.items()
        for heading, (measure, decimals) in measures.items()
    }


def tables() -> dict[str, str]:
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
    presets = [CARDS[name] for name in METHODS if name in CARDS]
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
        "faithfulness": by_method(faithfulness, METHODS),
        "stress": by_method(for_both_sets(stress), METHODS),
        "waveforms": by_method(for_both_sets(waveforms), METHODS),
        "detection": by_method(for_both_sets(detection), METHODS),
        "wrists": by_method(wrists, METHODS),
        "twelve leads": by_method(leads, METHODS),
        "error bars": by_method(error_bars, METHODS),
        "sizes": markdown_table(["", *(label(card.name) for card in presets)], sizes, 1),
    }
