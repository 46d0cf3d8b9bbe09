"""Samples in, clean samples out, on NumPy and LiteRT. Nothing here imports TensorFlow."""
