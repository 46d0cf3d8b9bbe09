"""Files and folders that appear whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError, argument

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. To replace it, pass {argument('overwrite', True)}.")


def _inherit_permissions(new: Path, old: Path) -> None:
    """Gives a file, or a folder and what is in it, the mode and owner of what it replaces."""
    if not old.exists() or old.is_dir() != new.is_dir():
        return
    for child in new.iterdir() if new.is_dir() else ():
        _inherit_permissions(child, old / child.name)
    status = old.stat()
    for owners in ((-1, status.st_gid), (status.st_uid, -1)) if hasattr(os, "chown") else ():
        with suppress(OSError):  # only an administrator may give a file away
            os.chown(new, *owners)
    with suppress(OSError):  # some file systems have no modes
        shutil.copymode(old, new)


@contextmanager
def _scratch_folder(target: Path) -> Iterator[Path]:
    """Yields a folder beside `target` that is removed afterwards, and reports a full disk as that."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
            try:
                yield Path(scratch)
            except Exception as error:
                # Libraries that write from C report a full disk as anything.
                usage = shutil.disk_usage(scratch)
                if usage.total and not usage.free and not isinstance(error, InputError):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
                raise
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise OSError(error.errno, f"{error.strerror}, so this was not written", str(target)) from error


@contextmanager
def staged(target: Path, overwrite: bool = False, outdated: Sequence[Path] = ()) -> Iterator[Path]:
    """Yields a path of the same name in a scratch folder, and moves it to `target` if the block succeeds.

    Anything else written beside that path moves too, as the companion files of a WFDB record must. What is
    replaced passes its permissions on. The `outdated` companions of the old file are deleted.
    """
    check_free(target, overwrite)
    target = target.resolve()
    with _scratch_folder(target) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new / target.name
        # The named file goes last, so that it never points at companions that are not there yet.
        moves = [
            (p, target.with_name(p.name)) for p in sorted(new.iterdir(), key=lambda p: p.name == target.name)
        ]
        for source, place in moves:
            check_free(place, overwrite)
            if place.exists() and place.is_dir() != source.is_dir():
                raise InputError(
                    f"{place} is a {'folder' if place.is_dir() else 'file'}. Choose another name."
                )
            _inherit_permissions(source, place if place.exists() else target)
        for path in set(outdated) - {place for _, place in moves}:
            path.unlink()
        for source, place in moves:
            if place.is_dir():
                place.rename(old)
            source.replace(place)
