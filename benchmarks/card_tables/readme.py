"""The README's table of presets, each with one score and one method to compare it with."""

from typing import NamedTuple

from pages import markdown_table

from . import figure

PAGE = "../README.md"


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


def tables() -> dict[str, str]:
    rows = (
        [
            f"[`{name}`](docs/{page}.md)",
            job,
            wording.format(figure(name, measure, 1, [name])),
            f"{peer_label} {figure(peer, measure, 1, [name])}",
        ]
        for name, (page, job, measure, wording, peer, peer_label) in HEADLINES.items()
    )
    return {"presets": markdown_table(["preset", "job", "on held-out data", "beside"], rows, 4)}
