"""Losses, optimisers and `train_step` overrides."""

from ..system.quiet import start_tensorflow

start_tensorflow()
