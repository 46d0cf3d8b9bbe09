"""Finds the recordings under a folder."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from . import formats
from .formats.wfdb_files import Header

# The text files that come with a published dataset.
_PAPERWORK = re.compile(r"readme|licen[cs]e|notice|change(s|log)|(sha\d+|md5)sums", re.IGNORECASE)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a link to itself


def _refuse(error: InputError) -> None:
    raise error


def _files_under(root: Path, skipped: Sequence[Path], report: Callable[[InputError], None]) -> Iterator[Path]:
    """Yields the files that are not hidden. Linked folders come last, so a folder goes by its own name."""
    real_root, tops, seen = _real(root), [root], set[Path]()
    skipped = [folder for folder in skipped if not real_root.is_relative_to(folder)]

    def is_wanted(real: Path) -> bool:
        # A link to a folder above the root is a loop, and would bring in the root's neighbours.
        return not (real in seen or real in real_root.parents or any(map(real.is_relative_to, skipped)))

    def unreadable(error: OSError) -> None:
        if is_wanted(real := _real(Path(error.filename))):
            seen.add(real)
            cause = f"The folder {error.filename} cannot be read ({error.strerror})."
            report(InputError(f"{cause} Get access to it, or move it away."))

    for top in tops:
        for parent, folders, files in os.walk(top, onerror=unreadable):
            if not is_wanted(real := _real(Path(parent))):
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if name[0] != ".")
            tops += filter(Path.is_symlink, (Path(parent, name) for name in folders))
            yield from (Path(parent, name) for name in sorted(files) if name[0] != ".")


def recordings_in(
    folder: Path, skipped: Sequence[Path], on_unreadable: Callable[[InputError], None] = _refuse
) -> tuple[list[Path], int]:
    """Returns the main file of each recording under a folder, once, and how many files belong to none.

    A subfolder that cannot be read is an error, which is raised unless `on_unreadable` takes it.
    """
    unreadable: list[InputError] = []
    files = list(_files_under(folder, skipped, unreadable.append))
    parts: set[Path] = set()  # the segments and signal files of WFDB records
    for header in (path for path in files if path.suffix.lower() == ".hea"):
        with suppress(OSError, ValueError):  # reading the record will say what is wrong
            parts |= set(map(_real, Header.read(header).parts())) - {_real(header)}
    chosen, others = dict[Path, Path](), 0
    for path in sorted(files, key=Path.is_symlink):
        if _real(path) in parts or formats.header_beside(path):
            continue
        # Excel keeps a "~$" file beside a workbook that is open.
        if (
            path.suffix.lower() in formats.MODULES
            and not _PAPERWORK.fullmatch(path.stem)
            and path.name[:2] != "~$"
        ):
            chosen.setdefault(_real(path), path)
        else:
            others += 1
    for error in unreadable:
        (on_unreadable if chosen else _refuse)(error)
    if not chosen:
        raise InputError(f"{folder} holds no recordings. They end in {', '.join(formats.MODULES)}.")
    return list(filter(set(chosen.values()).__contains__, files)), others
