"""Turns users' names and text into C's file names, identifiers and strings."""

import json
import os
import re
from pathlib import Path

from denoisezoo.errors import InputError

_ENDINGS = (".c", ".cc", ".cpp", ".h")


def string_literal(text: str) -> str:
    """Spells ASCII text as a C string. Question marks are escaped, since ?? could start a trigraph."""
    return json.dumps(text).replace("?", r"\?")


def c_paths(output: str | os.PathLike[str], default_name: str) -> tuple[str, Path, Path]:
    """Returns the prefix of the identifiers, the source and the header. `output` is a folder or a C file."""
    path = Path(output).expanduser()
    is_file = path.suffix.lower() in _ENDINGS and not path.is_dir()
    folder, stem = (path.parent, path.stem) if is_file else (path, default_name)
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder, or a file that ends in .c or .cc.")
    name = re.sub(r"^(?=[^a-zA-Z]|$)", "model_", re.sub(r"[^a-zA-Z0-9]+", "_", stem).strip("_"))
    if not is_file:
        stem = name
    elif re.search(r"""["'\\?\x00-\x1f]""", stem):
        raise InputError(f"C cannot include a header named after {path.name!r}. Choose a plainer name.")
    ending = path.suffix if is_file and path.suffix.lower() != ".h" else ".c"
    return name, folder / (stem + ending), folder / f"{stem}.h"
