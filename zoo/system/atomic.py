"""Files and folders that appear whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError, argument


def check_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. To replace it, pass {argument('overwrite', True)}.")


@contextmanager
def staged(target: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yields a path of the same name in a scratch folder, and moves it to `target` if the block succeeds.

    Anything else written beside that path moves too, as the companion files of a WFDB record must.
    """
    check_free(target, overwrite)
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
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
        for source, place in moves:
            if place.is_dir():
                place.rename(old)
            source.replace(place)
