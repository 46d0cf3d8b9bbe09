"""The optimiser and the loss with which each model is fine-tuned."""

import keras

from ..models.ecg_leads_unet import ADDED
from ..models.error_bars import DenoiserWithStd
from ..models.gyro_calibrator import GyroCalibrator
from .adversarial import AdversarialDenoiser
from .increment_loss import increment_loss
from .losses import negative_snr, snr_db
from .soap import Soap, annealed_soap


def compile_for_fine_tuning(model: keras.Model) -> None:
    for layer in model.core.layers if isinstance(model, DenoiserWithStd) else ():
        if layer.name == f"{ADDED}_doubt":  # only its recipe lets a gradient reach it, and Keras would warn
            layer.trainable = False
    if isinstance(model, GyroCalibrator):
        # A bias has to settle within 1e-5 rad/s, however many epochs there are.
        rate = keras.optimizers.schedules.InverseTimeDecay(5e-3, 50, 1)
        model.compile(Soap(rate), increment_loss, jit_compile=False)
    elif isinstance(model, AdversarialDenoiser):
        model.compile(keras.optimizers.Adam(5e-5, global_clipnorm=10), metrics=[snr_db], jit_compile=False)
    else:
        optimizer = keras.optimizers.Adam(2e-4, global_clipnorm=10)
        model.compile(optimizer, negative_snr, metrics=[snr_db], jit_compile=False)


def compile_calibrator(model: GyroCalibrator, steps: int, peak_rate: float) -> None:
    """Anneals the learning rate over a known number of batches, which does better than an open schedule."""
    model.compile(annealed_soap(peak_rate, steps, weight_decay=0), increment_loss, jit_compile=False)
