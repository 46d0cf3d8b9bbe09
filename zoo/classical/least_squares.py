"""The linear filter that best turns noisy recordings into their references."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg, signal


@dataclass(frozen=True)
class LeastSquaresFilter:
    """A centred FIR filter from every channel to every channel, plus an offset."""

    kernel: NDArray[np.float64]  # (taps, channels in, channels out)
    offset: NDArray[np.float64]

    @classmethod
    def fit(
        cls, pairs: Sequence[tuple[NDArray[Any], NDArray[Any]]], taps: int, ridge: float = 0
    ) -> "LeastSquaresFilter":
        """Solves the Wiener-Hopf equations over (noisy, clean) recordings, each (samples, channels).

        `ridge` is white noise as a fraction of the input's power. It limits the gain in empty bands.
        """
        channels = pairs[0][0].shape[1]
        both = [np.hstack(pair, dtype=np.float64) for pair in pairs]
        mean = np.concatenate(both).mean(axis=0)
        size = fft.next_fast_len(max(map(len, both)) + taps, real=True)
        # Untapered, the ends of a recording would be fitted as if they were steps.
        tapered = (
            (one - mean) * signal.windows.tukey(len(one), 2 * taps / len(one))[:, None] for one in both
        )
        spectra = (fft.rfft(one, size, axis=0) for one in tapered)
        # [lag, i, j] is the sum over t of noisy[t, i] * both[t + lag, j].
        products = fft.irfft(sum(s[:, :channels, None].conj() * s[:, None] for s in spectra), size, axis=0)
        lags = np.arange(taps) - taps // 2
        gram = products[lags[:, None] - lags, :, :channels].swapaxes(1, 2).reshape(taps * channels, -1)
        gram[np.diag_indices_from(gram)] *= 1 + 1e-12
        gram[np.diag_indices_from(gram)] += ridge * gram.diagonal().mean()
        kernel = linalg.solve(gram, products[lags, :, channels:].reshape(len(gram), -1), assume_a="pos")
        kernel = kernel.reshape(taps, channels, -1)
        return cls(kernel, mean[channels:] - mean[:channels] @ kernel.sum(axis=0))

    def __call__(self, noisy: NDArray[Any]) -> NDArray[np.float64]:
        """Filters (samples, channels), mirrored at both ends."""
        taps = len(self.kernel)
        padded = np.pad(noisy.astype(np.float64), ((taps - 1 - taps // 2, taps // 2), (0, 0)), "reflect")
        return signal.fftconvolve(padded[:, :, None], self.kernel, "valid", axes=0).sum(axis=1) + self.offset
