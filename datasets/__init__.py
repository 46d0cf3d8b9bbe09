"""TFDS builders, simulators and tf.data pipelines. The simulators need no TensorFlow."""

from typing import TYPE_CHECKING

from denoisezoo.lazy import lazy_names
from denoisezoo.system.quiet import start_tensorflow

from .simulators.chirp import simulate_chirps
from .simulators.ecg import simulate_ecg
from .simulators.gyro import add_gyro_errors, simulate_gyro
from .simulators.polynomial_phase import simulate_polynomial_phase

if TYPE_CHECKING:
    from .ecg_id import EcgId as EcgId
    from .euroc import Euroc as Euroc
    from .mit_bih_arrhythmia import MitBihArrhythmia as MitBihArrhythmia
    from .noise_stress import NoiseStress as NoiseStress
    from .pipelines.attitude_batches import attitudes as attitudes
    from .pipelines.mixed import mixtures as mixtures
    from .pipelines.paired import pairs as pairs
    from .polynomial_phase import PolynomialPhase as PolynomialPhase
    from .qt_beats import QtBeats as QtBeats
    from .qt_database import QtDatabase as QtDatabase
    from .tum_vi import TumVi as TumVi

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
        "attitudes": "pipelines.attitude_batches",
        "mixtures": "pipelines.mixed",
        "pairs": "pipelines.paired",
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
