"""Turns Ctrl-C and SIGTERM into exceptions, so that workers and scratch folders are cleared away."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
GRACE_S = 5  # `timeout` and impatient users signal twice, and the second must not cut the clearing short


@contextmanager
def handled_by(
    handler: Callable[[int, Any], None] | signal.Handlers, numbers: Iterable[int]
) -> Iterator[None]:
    """Handles these signals during the block, except those that are ignored, as under `nohup`."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def stopping_by_exception() -> Iterator[None]:
    """Raises an exception in the block when the process is asked to stop."""
    stopped_at = -math.inf

    def stop(number: int, frame: Any) -> None:
        nonlocal stopped_at
        if time.monotonic() - stopped_at > GRACE_S:
            stopped_at = time.monotonic()
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    with handled_by(stop, STOP_SIGNALS):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back a request to stop until the block has ended."""
    received: list[int] = []
    try:
        with handled_by(lambda number, frame: received.append(number), STOP_SIGNALS):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
