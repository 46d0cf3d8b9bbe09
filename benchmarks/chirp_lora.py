"""Symbol errors of a LoRa demodulator on a simulated signal, raw and after the `chirp` preset.

python benchmarks/chirp_lora.py
"""

from typing import Any

import numpy as np
from chirp_pulses import white
from numpy.typing import NDArray
from pages import print_row

import denoisezoo as dz

CHIPS, SYMBOLS = 512, 200  # a spreading factor of 9, at one sample for each chip
LEVELS_DB = (-17, -15, -13)
UPCHIRP = np.exp(1j * np.pi * np.arange(CHIPS) * (np.arange(CHIPS) / CHIPS - 1))


def demodulated(signal: NDArray[Any]) -> NDArray[np.intp]:
    """Takes the sweep out of each symbol, and picks the strongest tone."""
    return np.abs(np.fft.fft(signal.reshape(-1, CHIPS) * UPCHIRP.conj())).argmax(axis=1)


def main() -> None:
    rng = np.random.default_rng(830_000)
    sent = rng.integers(CHIPS, size=SYMBOLS)
    clean = (UPCHIRP * np.exp(2j * np.pi * sent[:, None] * np.arange(CHIPS) / CHIPS)).ravel()
    print_row(["SNR (dB)", f"errors in {SYMBOLS} symbols, raw", "after cleaning"])
    for level_db in LEVELS_DB:
        raw = 10 ** (level_db / 20) * clean + white(rng, len(clean), is_complex=True)
        print_row([level_db, *(np.sum(demodulated(x) != sent) for x in (raw, dz.denoise(raw, "chirp", 1)))])


if __name__ == "__main__":
    main()
