"""`demo`."""

from pathlib import Path
from typing import Annotated

import typer

from denoisezoo.errors import InputError

DEMOS = {"ecg": ("ecg", 2500, "mV"), "chirp": ("semantic_pps", 128, None)}  # preset, samples, unit


def demo(
    kind: Annotated[str, typer.Argument(help=f"The kind of signal: {' or '.join(DEMOS)}.")] = "ecg",
) -> None:
    """Clean a simulated signal, print the SNR before and after, and write a plot."""
    from denoisezoo.catalogue import find_preset
    from denoisezoo.datasets.example_signals import example_signal
    from denoisezoo.plotting import plot_before_after
    from denoisezoo.runtime.offline import denoise
    from denoisezoo.scoring import snr_db

    if kind not in DEMOS:
        raise InputError(f"There is no demo for {kind!r}. Choose {' or '.join(DEMOS)}.")
    preset, samples, unit = DEMOS[kind]
    rate, path = find_preset(preset).card.sample_rate, Path(f"demo_{kind}.png")
    noisy, truth = example_signal(kind, samples, rate, seed=1)
    clean = denoise(noisy, preset, rate)
    result = f"SNR {snr_db(truth, noisy):.1f} dB before, {snr_db(truth, clean):.1f} dB after"
    title = f"A simulated signal through {preset}: {result}"
    plot_before_after(path, noisy, clean, rate, unit=unit, title=title)
    print(f"{title}.\nWrote {path}")
