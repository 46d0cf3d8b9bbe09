"""The `demo` command."""

from pathlib import Path
from typing import Annotated

import typer

from denoisezoo.errors import InputError

DEMOS = {"ecg": (2500, "mV"), "gyro": (1000, "rad/s"), "chirp": (1024, None)}  # samples and unit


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
    samples, unit = DEMOS[kind]
    rate, path = find_preset(kind).card.sample_rate, Path(f"demo_{kind}.png")
    noisy, truth = example_signal(kind, samples, rate, seed=1)
    clean = denoise(noisy, kind, rate)
    result = f"SNR {snr_db(truth, noisy):.1f} dB before, {snr_db(truth, clean):.1f} dB after"
    title = f"A simulated signal through {kind}: {result}"
    plot_before_after(
        path, noisy, clean, rate, list("xyz") if clean.ndim > 1 else None, unit, title, kind=kind
    )
    print(f"{title}.\nWrote {path}")
