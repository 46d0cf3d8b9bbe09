"""Keeps the messages of TensorFlow and LiteRT off the screen, where nothing of the user's is lost with them.

They come from C++, so the only way to drop them is to redirect the whole process's standard error.
"""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from functools import cache
from importlib.util import find_spec

_LOG_LEVEL = "TF_CPP_MIN_LOG_LEVEL"
_owns_process = threading.Event()


@contextmanager
def quiet_process() -> Iterator[None]:
    """Turns off the libraries' logging. It is for the command line, whose process is its own."""
    os.environ.setdefault(_LOG_LEVEL, "3")
    with ExitStack() as restore:
        restore.callback(logging.disable, logging.NOTSET)
        restore.callback(_owns_process.clear)
        logging.disable(logging.ERROR)
        _owns_process.set()
        yield


@contextmanager
def silenced() -> Iterator[None]:
    """Drops what the block prints, unless the user's program has other threads, which may be printing too."""
    with ExitStack() as restore:
        # The converters change the logging settings of the whole process, so these are put back.
        if _LOG_LEVEL in os.environ:
            restore.callback(os.environ.update, {_LOG_LEVEL: os.environ[_LOG_LEVEL]})
        else:
            restore.callback(os.environ.pop, _LOG_LEVEL, None)
        for name in {"tensorflow", "absl"} & set(logging.root.manager.loggerDict):
            logger = logging.getLogger(name)
            restore.callback(logger.setLevel, logger.level)
        is_alone = threading.active_count() == 1
        if is_alone or (_owns_process.is_set() and threading.current_thread() is threading.main_thread()):
            with suppress(OSError, ValueError):  # standard error may be closed
                saved = os.dup(2)
                restore.callback(os.close, saved)
                restore.callback(os.dup2, saved, 2)
                null = restore.enter_context(open(os.devnull, "w"))  # noqa: PTH123
                if sys.stderr:
                    sys.stderr.flush()
                    restore.callback(sys.stderr.flush)
                os.dup2(null.fileno(), 2)
                restore.enter_context(redirect_stdout(null))
        yield


@cache
def start_tensorflow() -> None:
    """Imports TensorFlow and Keras, or says how to install them. Packages that need them call this first."""
    if not (find_spec("tensorflow") and find_spec("keras")):
        raise ModuleNotFoundError(
            "This needs TensorFlow, which the light install leaves out. "
            "To add it, run `pip install .` in a clone of denoise-zoo.",
            name="tensorflow",
        )
    with silenced():
        import keras  # noqa: F401
        import tensorflow as tf

        tf.config.list_physical_devices()
