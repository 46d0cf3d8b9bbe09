"""Losses, optimisers and `train_step` overrides."""

from denoisezoo.quiet import start_tensorflow

start_tensorflow()
