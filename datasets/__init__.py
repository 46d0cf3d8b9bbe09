"""TFDS builders, simulators and tf.data pipelines. The simulators need no TensorFlow."""

from typing import TYPE_CHECKING

from denoisezoo.datasets.chirp_simulator import simulate_chirps
from denoisezoo.datasets.ecg_simulator import simulate_ecg
from denoisezoo.datasets.gyro_simulator import add_gyro_errors, simulate_gyro
from denoisezoo.datasets.polynomial_phase_simulator import simulate_polynomial_phase
from denoisezoo.lazy import lazy_names
from denoisezoo.quiet import start_tensorflow

if TYPE_CHECKING:
    from denoisezoo.datasets.attitude_batches import attitudes as attitudes
    from denoisezoo.datasets.ecg_id import EcgId as EcgId
    from denoisezoo.datasets.euroc import Euroc as Euroc
    from denoisezoo.datasets.mit_bih_arrhythmia import MitBihArrhythmia as MitBihArrhythmia
    from denoisezoo.datasets.mixed import mixtures as mixtures
    from denoisezoo.datasets.noise_stress import NoiseStress as NoiseStress
    from denoisezoo.datasets.paired import pairs as pairs
    from denoisezoo.datasets.polynomial_phase import PolynomialPhase as PolynomialPhase
    from denoisezoo.datasets.qt_beats import QtBeats as QtBeats
    from denoisezoo.datasets.qt_database import QtDatabase as QtDatabase
    from denoisezoo.datasets.tum_vi import TumVi as TumVi

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    {
        "EcgId": "ecg_id",
        "Euroc": "euroc",
        "MitBihArrhythmia": "mit_bih_arrhythmia",
        "NoiseStress": "noise_stress",
        "PolynomialPhase": "polynomial_phase",
        "QtBeats": "qt_beats",
        "QtDatabase": "qt_database",
        "TumVi": "tum_vi",
        "attitudes": "attitude_batches",
        "mixtures": "mixed",
        "pairs": "paired",
    },
    before=start_tensorflow,
)
__all__ += [
    "add_gyro_errors",
    "simulate_chirps",
    "simulate_ecg",
    "simulate_gyro",
    "simulate_polynomial_phase",
]
