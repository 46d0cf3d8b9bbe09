"""Finds the recordings under a folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from . import formats

# The text files that come with a published dataset.
_PAPERWORK = re.compile(r"readme|licen[cs]e|notice|change(s|log)|(sha\d+|md5)sums", re.IGNORECASE)


def recordings_in(folder: Path, skipped: Sequence[Path]) -> tuple[list[Path], int]:
    """Returns the main files of the recordings under a folder, and how many files belong to none."""
    found, others = [], 0
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(f for f in folders if f[0] != "." and Path(parent, f).resolve() not in skipped)
        for path in (Path(parent, name) for name in sorted(files) if name[0] != "."):
            if not formats.header_beside(path):
                is_recording = path.suffix.lower() in formats.MODULES and not _PAPERWORK.fullmatch(path.stem)
                found += [path] * is_recording
                others += not is_recording
    if not found:
        raise InputError(f"{folder} holds no recordings. They end in {', '.join(formats.MODULES)}.")
    return found, others
