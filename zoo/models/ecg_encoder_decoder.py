"""Puts the standard ECG front end around any encoder and decoder."""

from typing import Any

import keras
from keras import layers, ops

from .layers.ecg_front_end import EcgFrontEnd
from .layers.frames import Float32Layer, Tensor, regroup


@keras.saving.register_keras_serializable("denoisezoo")
class ScaledLead(Float32Layer):
    """Of the front end's results, the scaled lead and its scale, both cut back to the lead's length."""

    def call(self, lead: Tensor, features: Tensor, scale: Tensor) -> tuple[Tensor, Tensor]:
        samples = ops.shape(lead)[1]
        # The reshape states the one channel, which the TFLite converter loses track of in the padding.
        return regroup(features[:, :samples, :1], 1), regroup(scale[:, :samples], 1)

    def compute_output_shape(self, lead_shape: tuple[int | None, ...]) -> Any:
        return lead_shape, lead_shape


def scaled_lead(sample_rate: float) -> keras.Model:
    """A lead to itself without wander and hum at a local scale of one, and to that scale."""
    lead = keras.Input((None, 1))
    features, scale = EcgFrontEnd(sample_rate, name="front_end")(lead)
    return keras.Model(lead, ScaledLead(name="front_end_cut")(lead, features, scale), name="front_end_lead")


def with_ecg_front_end(
    encoder: keras.Model, decoder: keras.Model, sample_rate: float
) -> tuple[keras.Model, keras.Model]:
    """Halves that work on a `scaled_lead`, as halves that take a lead at any offset and in any unit."""
    lead = keras.Input((None, 1))
    trace, scale = scaled_lead(sample_rate)(lead)
    encoded = [*keras.tree.flatten(encoder(trace)), scale]
    received = [keras.Input(tensor.shape[1:]) for tensor in encoded]
    estimate = decoder(keras.tree.pack_sequence_as(decoder.input, received[:-1]))
    clean = layers.Multiply(name="back_end")([estimate, received[-1]])
    return keras.Model(lead, encoded, name="ecg_encoder"), keras.Model(received, clean, name="ecg_decoder")
