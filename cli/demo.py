"""The `demo` command."""

from pathlib import Path
from typing import Annotated

import typer

from denoisezoo.errors import InputError

# Samples, unit and seed. The simulator draws every shape of beat, and this seed's is a textbook lead II.
DEMOS = {"ecg": (2500, "mV", 1114), "gyro": (1000, "rad/s", 1), "chirp": (1024, None, 1)}


def demo(
    kind: Annotated[str, typer.Argument(help=f"The kind of signal: {', '.join(DEMOS)}.")] = "ecg",
) -> None:
    """Clean a simulated signal, print the SNR before and after, and write a plot."""
    from denoisezoo.catalogue import find_preset
    from denoisezoo.datasets.example_signals import example_signal
    from denoisezoo.plotting.before_after import plot_before_after
    from denoisezoo.runtime.offline import denoise
    from denoisezoo.scoring import snr_db

    if kind not in DEMOS:
        raise InputError(f"There is no demo for {kind!r}. Choose from {', '.join(DEMOS)}.")
    samples, unit, seed = DEMOS[kind]
    rate, path = find_preset(kind).card.sample_rate, Path(f"demo_{kind}.png")
    noisy, truth = example_signal(kind, samples, rate, seed)
    clean = denoise(noisy, kind, rate)
    result = f"SNR {snr_db(truth, noisy):.1f} dB before, {snr_db(truth, clean):.1f} dB after"
    title = f"A simulated signal through {kind}: {result}"
    plot_before_after(
        path, noisy, clean, rate, list("xyz") if clean.ndim > 1 else None, unit, title, kind=kind
    )
    print(f"{title}.\nWrote {path}")
