"""The measures of the polynomial-phase benchmark. Each gives one figure for each of `SNRS_DB`."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from denoisezoo.card import Scores
from denoisezoo.catalogue import Preset, PresetName
from denoisezoo.classical.polynomial_phase import maximum_likelihood_chirp
from denoisezoo.datasets.polynomial_phase import PolynomialPhase
from denoisezoo.datasets.polynomial_phase_batches import labelled
from denoisezoo.datasets.simulators.polynomial_phase import RATE_HZ, SAMPLES, SNRS_DB, PolynomialPhaseSignals
from denoisezoo.loading import load
from denoisezoo.models.layers.gabor import WINDOW, GaborTransform, as_channels, as_complex, signal_region
from denoisezoo.models.semantic_denoiser import form_of, region_logits
from denoisezoo.models.semantic_forms import paper_coefficients
from denoisezoo.models.semantic_pps import region_model
from denoisezoo.runtime.offline import denoise

from ..recipe import Workspace

Figures = NDArray[np.float64]
BATCH = 50
EVEN_ODDS = 0.5  # the threshold that gives the fewest wrong pixels
# By Parseval's theorem, a transform's mean square is the samples', each weighted by the frames that cover it.
GABOR_WEIGHTS = np.convolve(np.ones(SAMPLES), WINDOW**2, "same")


@dataclass(frozen=True)
class Recovered:
    samples: NDArray[np.complex64]  # (count, 128)
    rmse: Figures  # of the Gabor coefficients


@cache
def split_of(space: Workspace, order: int, split: str) -> PolynomialPhaseSignals:
    return PolynomialPhase(config=f"order{order}", data_dir=space.prepared).signals(split)


def mean_by_snr(signals: PolynomialPhaseSignals, values: NDArray[Any]) -> Figures:
    return np.array([values[signals.snr_db == snr].mean(dtype=np.float64) for snr in SNRS_DB])


def gains_db(signals: PolynomialPhaseSignals, estimate: NDArray[Any]) -> Figures:
    """Output less input SNR, in the time domain. Errors are pooled, so a lost track counts in full."""
    return -10 * np.log10(mean_by_snr(signals, np.abs(estimate - signals.clean) ** 2)) - SNRS_DB


def gabor_rmse(signals: PolynomialPhaseSignals, estimate: NDArray[Any]) -> Figures:
    """Between the transforms of the estimate and of the clean signal, whose own RMS is about 1."""
    return np.sqrt(mean_by_snr(signals, np.abs(estimate - signals.clean) ** 2 * GABOR_WEIGHTS))


def region_of(signal: NDArray[Any]) -> NDArray[np.bool_]:
    """(count, 128) samples to (count, 128, 128)."""
    parts = np.array_split(as_channels(signal), len(signal) // BATCH + 1)
    return np.concatenate([np.asarray(signal_region(GaborTransform()(part)))[..., 0] > 0 for part in parts])


def region_scores(signals: PolynomialPhaseSignals, found: NDArray[np.bool_]) -> dict[str, Figures]:
    """Pooled over all pixels at an SNR."""
    true = region_of(signals.clean)
    both, predicted, actual = (mean_by_snr(signals, x) for x in (found & true, found, true))
    return {
        "IoU": both / (predicted + actual - both),
        "precision": both / np.maximum(predicted, 1e-12),
        "recall": both / actual,
        "F1": 2 * both / (predicted + actual),
    }


def probabilities(segmenter: keras.Model, noisy: NDArray[Any]) -> NDArray[np.float32]:
    """(count, 128) samples to (count, 128, 128)."""
    logits = region_logits(segmenter).predict(as_channels(noisy), BATCH, verbose=0)
    return np.asarray(keras.ops.sigmoid(logits))[..., 0]


def recovered(denoiser: keras.Model, signals: PolynomialPhaseSignals) -> Recovered:
    """Runs a `semantic_denoiser` on the noisy signals.

    In the paper's form the RMSE is the paper's: that of the network's own coefficients. They need not be any
    signal's transform, so the samples' error can be lower. In the mask form it is `gabor_rmse`.
    """
    inputs, clean = labelled(as_channels(signals.noisy), as_channels(signals.clean))
    inputs = {name: np.asarray(inputs[name]) for name in denoiser.input}
    if form_of(denoiser) == "mask":
        samples = as_complex(denoiser.predict(inputs, BATCH, verbose=0))
        return Recovered(samples, gabor_rmse(signals, samples))
    both = keras.Model(denoiser.input, [denoiser.output, denoiser.get_layer("back_end").input])
    channels, coefficients = both.predict(inputs, BATCH, verbose=0)
    squared_errors = np.abs(as_complex(coefficients) - as_complex(paper_coefficients(clean))) ** 2
    return Recovered(as_complex(channels), np.sqrt(mean_by_snr(signals, squared_errors)))


def preset_estimate(preset: PresetName, signals: PolynomialPhaseSignals) -> NDArray[np.complex64]:
    return np.array([denoise(noisy, preset, RATE_HZ) for noisy in signals.noisy])


def preset_region(preset: PresetName, signals: PolynomialPhaseSignals) -> NDArray[np.bool_]:
    return region_model(load(preset)).predict(as_channels(signals.noisy), BATCH, verbose=0) >= EVEN_ODDS


def likeliest_chirps(signals: PolynomialPhaseSignals) -> NDArray[np.complex128]:
    return np.array([maximum_likelihood_chirp(noisy) for noisy in signals.noisy])


def score(preset: Preset, space: Workspace) -> Scores:
    """On the test split of order 2."""
    signals, snrs = split_of(space, 2, "test"), np.array(SNRS_DB)

    def row(gains: Figures, found: NDArray[np.bool_]) -> dict[str, float]:
        f1 = region_scores(signals, found)["F1"]
        return {
            "mean gain, -6 to 8 dB": gains[snrs >= -6].mean(),
            "gain at -10 dB": gains[0],
            "lowest F1, 0 to 8 dB": f1[snrs >= 0].min(),
            "F1 at -6 dB": f1[snrs == -6].item(),
        }

    likeliest = likeliest_chirps(signals)
    gains = gains_db(signals, preset_estimate(preset.folder, signals))
    return {
        preset.card.name: row(gains, preset_region(preset.folder, signals)),
        "maximum likelihood, told the order": row(gains_db(signals, likeliest), region_of(likeliest)),
    }
