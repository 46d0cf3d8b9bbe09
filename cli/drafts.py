"""Keeps a recording's outputs in scratch folders until all of them are written."""

import filecmp
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from denoisezoo.errors import InputError
from denoisezoo.recordings.writing import outdated_by
from denoisezoo.system.atomic import staged

from .jobs import Outputs
from .stopping import uninterrupted


def _check_place(draft: Path, place: Path, overwrite: bool) -> None:
    if place.is_dir():
        raise InputError(f"{place} is a folder. Choose another name.")
    if place.exists() and not overwrite:
        if not filecmp.cmp(draft, place, shallow=False):
            raise InputError(
                f"{place} exists, and is not what this run gives: it comes from another input or other "
                "options, or was edited. To replace it, pass --overwrite."
            )
        draft.unlink()


@contextmanager
def drafted(
    outputs: Outputs, overwrite: bool, on_moved: Callable[[list[Path]], None] | None = None
) -> Iterator[Outputs]:
    """Yields where to write each output, and moves all of them into place if the block succeeds.

    A file that is already there with the same bytes stays. `on_moved` gets every file, companions included.
    """
    with ExitStack() as scratch:
        with uninterrupted():
            drafts = {
                key: scratch.enter_context(
                    staged(path, overwrite=True, outdated=outdated_by(path) if overwrite else ())
                )
                for key, path in outputs.items()
            }
        yield drafts
        places = {
            file: path.resolve().with_name(file.name)
            for key, path in outputs.items()
            for file in drafts[key].parent.iterdir()
        }
        if len(set(places.values())) < len(places):
            raise InputError("Two outputs would share a file. Give them different names.")
        for draft, place in places.items():
            _check_place(draft, place, overwrite)
        with uninterrupted():
            scratch.close()
            if on_moved:
                on_moved(list(places.values()))
