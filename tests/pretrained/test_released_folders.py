"""Preset folders saved by an earlier release open whole in this one. Never update these fixtures."""

from pathlib import Path

import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.datasets.example_signals import example_signal
from denoisezoo.scoring import snr_db

RELEASED = Path(__file__).parents[1] / "fixtures" / "release_0_1"
NAMES = "adversarial_ecgid adversarial_euroc chirp ecg ecg_live gyro gyro_euroc gyro_live semantic_pps"


@pytest.mark.parametrize("name", NAMES.split())
def test_a_folder_of_the_first_release_opens_and_agrees_with_its_tflite_file(name):
    model = dz.load(RELEASED / name)
    card = model.card
    noisy = example_signal(card.kind, 1501, card.sample_rate, seed=1)[0]
    window = noisy.view(float).reshape(len(noisy), -1).take(range(card.channels), axis=1, mode="wrap")
    from_keras = np.asarray(model(window[None]))[0]
    # `denoise` runs the TFLite file.
    signal = noisy if card.traits.is_complex else window
    from_tflite = dz.denoise(signal, RELEASED / name, card.sample_rate).view(float).reshape(window.shape)
    assert snr_db(from_tflite, from_keras) > 60
    # Some presets change little, so the change itself must agree too.
    assert snr_db(from_tflite - window, from_keras - window) > 40
