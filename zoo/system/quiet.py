"""Keeps the chatter of TensorFlow and LiteRT, much of it written from C++, away from the user."""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cache
from pathlib import Path

_lock = threading.RLock()


@contextmanager
def native_stderr_silenced() -> Iterator[None]:
    """Drops what the whole process writes to standard error meanwhile, so keep the block short."""
    with _lock, Path(os.devnull).open("w") as null, ExitStack() as restore:
        sys.stderr.flush()
        saved = os.dup(2)
        restore.callback(os.close, saved)
        restore.callback(os.dup2, saved, 2)
        restore.callback(sys.stderr.flush)
        os.dup2(null.fileno(), 2)
        yield


@contextmanager
def silenced() -> Iterator[None]:
    """Drops `print` output too. Exceptions still get through."""
    with native_stderr_silenced(), Path(os.devnull).open("w") as null, redirect_stdout(null):
        yield


@cache
def start_tensorflow() -> None:
    """Imports TensorFlow and Keras in silence. Packages that need them call this first."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with silenced():
        import keras  # noqa: F401
        import tensorflow as tf

        tf.config.list_physical_devices()
    for name in ("tensorflow", "absl"):
        # A filter, since exporting resets these loggers' levels.
        logging.getLogger(name).addFilter(lambda record: record.levelno >= logging.ERROR)
