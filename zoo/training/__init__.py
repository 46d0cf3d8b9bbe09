"""Losses, optimisers and `train_step` overrides."""

from .. import models  # noqa: F401  It starts TensorFlow and imports every module here, so it must come first.
