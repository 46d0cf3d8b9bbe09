"""The synthetic polynomial-phase signals of Zhang et al., as a TFDS dataset with a config for each order."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from .offline_builder import OfflineBuilder
from .simulators.polynomial_phase import SAMPLES, SNRS_DB, PolynomialPhaseSignals, simulate_polynomial_phase

ORDERS = (2, 3, 4, 5)
SEED = 128


@dataclass
class OrderConfig(tfds.core.BuilderConfig):
    order: int = 2


class PolynomialPhase(OfflineBuilder):
    """Simulated polynomial-phase signals. Each split has its own seed, and as many signals at each SNR.

    An example has complex `clean` and `noisy` (128,), the phase's `coefficients`, and `snr_db`.

    Args:
        source: not used, since the signals are simulated.
        **kwargs: `config`, from "order2" (the default) to "order5", and what every TFDS builder takes.

    Example:
        >>> signals = dz.datasets.PolynomialPhase(config="order3").examples("test")
    """

    DESCRIPTION = "128 complex samples at 128 Hz, within 10 to 110 Hz, in white noise at -10 to 8 dB."
    CITATION = (
        "Zhang, Hung, Yang and Huang. Polynomial Phase Signal Denoising Connecting Semantic "
        "Information Based on Deep Neural Networks."
    )
    LICENCE, SUPERVISED_KEYS = "Apache-2.0", ("noisy", "clean")
    BUILDER_CONFIGS: ClassVar = [OrderConfig(name=f"order{order}", order=order) for order in ORDERS]
    SIZES: ClassVar = {"train": 10_000, "validation": 1_000, "test": 1_000}

    def _features(self) -> dict[str, Any]:
        def exact(length: int, dtype: type) -> tfds.features.Tensor:
            # The default encoding rejects complex numbers and rounds float64.
            return tfds.features.Tensor(shape=(length,), dtype=dtype, encoding="bytes")

        return {
            "clean": exact(SAMPLES, np.complex64),
            "noisy": exact(SAMPLES, np.complex64),
            "coefficients": exact(self.builder_config.order + 1, np.float64),
            "snr_db": np.float32,
        }

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        return {
            split: self._generate_examples(size, (SEED, self.builder_config.order, index))
            for index, (split, size) in enumerate(self.SIZES.items())
        }

    def _generate_examples(self, size: int, seed: tuple[int, ...]) -> Iterator[tuple[int, dict[str, Any]]]:
        signals = simulate_polynomial_phase(size, self.builder_config.order, np.resize(SNRS_DB, size), seed)
        for index in range(size):
            yield index, {name: column[index] for name, column in vars(signals).items()}

    def signals(self, split: str) -> PolynomialPhaseSignals:
        """Returns a whole split as arrays."""
        examples = self.examples(split)
        columns = (np.stack([e[field.name] for e in examples]) for field in fields(PolynomialPhaseSignals))
        return PolynomialPhaseSignals(*columns)
