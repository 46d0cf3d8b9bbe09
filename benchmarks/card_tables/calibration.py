"""The calibration page's table of `gyro_euroc` and its baselines on EuRoC's test flights."""

from pages import markdown_table

from . import CARDS

PAGE = "calibration.md"
METHODS = {
    "gyro_euroc": "`gyro_euroc`",
    "model_alone": "its Keras model alone, as exported",
    "remove_drift": "`remove_drift`",
    "input": "input",
    "linear_calibration": "least-squares matrix and bias",
    "least_squares": "least-squares filter of 31 taps, and bias",
    "true_mean_bias": "each flight's true mean bias, which no method can know",
}


def tables() -> dict[str, str]:
    scores, prefix = CARDS["gyro_euroc"].scores, "attitude_deg_"
    by_flight = [measure for measure in scores["gyro_euroc"] if measure.startswith(prefix)]
    flights = [measure.removeprefix(prefix).rpartition("_")[0] for measure in by_flight]
    rows = (
        [
            label,
            f"**{scores[method]['attitude_deg']:.2f}**",
            *(f"{scores[method][measure]:.2f}" for measure in [*by_flight, "snr_db"]),
        ]
        for method, label in METHODS.items()
    )
    return {"gyro_euroc": markdown_table(["method", "**attitude error, °**", *flights, "SNR, dB"], rows, 1)}
