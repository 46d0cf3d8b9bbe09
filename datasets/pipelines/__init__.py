"""Batches for `model.fit`."""
