"""Remembers which recordings of a batch are done, so that a rerun need not clean them again.

It only saves time: a recording that it does not know is cleaned, and the result compared with what is there.
"""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from denoisezoo import __version__
from denoisezoo.catalogue import find_preset, presets
from denoisezoo.recordings.formats.wfdb_files import Header

from .cleaning import DoubtScore, Settings
from .jobs import Job

FILE = ".denoisezoo-done"


def _digest(facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, default=str).encode()).hexdigest()[:32]


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None


def _files_of(source: Path, may_have_segments: bool = True) -> list[Path]:
    """Returns a recording's main file, and those in which its samples may lie."""
    files = [source, source.with_suffix(".sigmf-data")]
    if source.suffix.lower() == ".hea":
        with suppress(OSError, ValueError):  # reading the record will say what is wrong
            for part in dict.fromkeys(Header.read(source).parts()):
                files += _files_of(part, False) if may_have_segments else [part]
    return files


class Journal:
    """A hidden file in the output folder, with a line of JSON for each recording's outputs."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._path, self._folder = folder / FILE, folder.resolve()
        cards = [find_preset(settings.preset).card] if settings.preset else presets().values()
        self._method = _digest([__version__, asdict(settings), [card.to_json() for card in cards]])
        self._entries: dict[str, tuple[list[str], str, DoubtScore | None]] = {}
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a line that a full disk cut short
                    key, names, stamps, doubt = json.loads(line)
                    self._entries[key] = list(map(str, names)), stamps, doubt and DoubtScore(*doubt)

    def key(self, job: Job) -> str:
        """Sums up all that the job's outputs depend on. Take it before the input is read."""
        stamps = None if job.is_in_place else list(map(_stamp, _files_of(job.source)))
        outputs = {option: path.resolve() for option, path in job.outputs.items()}
        return _digest([self._method, job.source.resolve(), stamps, outputs])

    def _stamps(self, names: list[str]) -> str:
        return _digest([_stamp(self._folder / name) for name in names])

    def has(self, key: str) -> bool:
        """Whether this job was done, and its outputs are still as they were written."""
        return key in self._entries and self._stamps(self._entries[key][0]) == self._entries[key][1]

    def doubt(self, key: str) -> DoubtScore | None:
        return self._entries[key][2]

    def add(self, key: str, files: list[Path], doubt: DoubtScore | None) -> None:
        with suppress(OSError, ValueError), self._path.open("a") as file:  # ValueError: another drive
            names = [os.path.relpath(path, self._folder) for path in files]
            file.write("\n" + json.dumps([key, names, self._stamps(names), doubt]))
