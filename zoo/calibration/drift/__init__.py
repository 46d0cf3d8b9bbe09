"""Finds a gyroscope's bias and gains in the recording itself, from its rests and from gravity."""
