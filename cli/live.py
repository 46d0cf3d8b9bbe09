"""`denoise -`: standard input to standard output, as it arrives."""

import os
import sys
from collections.abc import Iterator

from denoisezoo.errors import InputError

LONGEST_LINE = 1 << 16  # bytes


def _arriving_lines() -> Iterator[list[str]]:
    """Yields the whole lines that have come so far, without waiting for more."""
    rest = b""
    while data := sys.stdin.buffer.read1(1 << 16):  # type: ignore[union-attr]
        whole, _, rest = (rest + data).replace(b"\r", b"\n").rpartition(b"\n")
        if len(rest) > LONGEST_LINE:
            raise InputError(
                f"Standard input has a line of over {LONGEST_LINE:,} bytes. Send one sample a line."
            )
        yield whole.decode("utf-8-sig", "replace").split("\n")
    yield [rest.decode("utf-8-sig", "replace")]


def filter_standard_input(preset: str, rate: float | None, unit: str | None, columns: str | None) -> None:
    from denoisezoo.runtime.streaming import stream

    from .lines import LineFilter

    if rate is None:
        raise InputError("Standard input states no sample rate. Pass it with --rate, for example --rate 250.")
    chosen = [key.strip() for key in columns.split(",")] if columns else None
    lines = LineFilter(stream(preset, rate, unit=unit, channels=len(chosen) if chosen else None), chosen)
    try:
        try:
            for arrived in _arriving_lines():
                print(lines.push(arrived), end="", flush=True)
        finally:  # after Ctrl-C or a bad line too, what is held back is not lost
            print(lines.flush(), end="", flush=True)
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    lines.check_not_empty()
