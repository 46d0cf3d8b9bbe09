"""TFDS builders, simulators and tf.data pipelines. The simulators need no TensorFlow."""

import lazy_loader

from denoisezoo.system.quiet import start_tensorflow

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name in __all__ and not name.startswith(("simulate_", "add_gyro_errors")):
        start_tensorflow()
    return _load(name)
