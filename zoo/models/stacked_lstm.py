"""Stacked LSTM cells with a linear read-out."""

import keras
from keras import layers


def stacked_lstm(channels: int = 1, units: int = 72, cells: int = 2) -> keras.Model:
    """Causal: each output sample comes from the input up to that sample."""
    x = signal = keras.Input((None, channels))
    for _ in range(cells):
        x = layers.LSTM(units, return_sequences=True)(x)
    return keras.Model(signal, layers.Dense(channels)(x), name="stacked_lstm")
