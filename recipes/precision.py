"""Trains in bfloat16 on a CPU that is fast at it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import keras


def _set_policy(layers: Iterable[keras.Layer], policy: str) -> None:
    for layer in layers:
        for part in (layer, *vars(layer).values()):
            if isinstance(part, keras.Layer):
                part.dtype_policy = policy


@contextmanager
def fast_precision(layers: Iterable[keras.Layer]) -> Iterator[None]:
    """Has `layers` and their direct sublayers compute in bfloat16 meanwhile, if the CPU has that.

    The weights stay float32. Leave out fixed filters and the layers that make the output, which need more
    digits. A model must be compiled and first run inside the block.
    """
    cpu, chosen = Path("/proc/cpuinfo"), list(layers)
    _set_policy(chosen, "mixed_bfloat16" if cpu.exists() and "avx512_bf16" in cpu.read_text() else "float32")
    try:
        yield
    finally:
        _set_policy(chosen, "float32")
