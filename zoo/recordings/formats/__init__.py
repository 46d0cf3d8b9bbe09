"""Which module reads and writes which files. A module, and so its library, is imported on first use.

Each has `load(path) -> SourceFile`, and unless it is read only, `create(path, recording) -> Notes`.
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from ...errors import InputError

MODULES = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".log", ".dat", ".asc"), "text.table"),
    ".hea": "wfdb_record",
    ".edf": "edf",
    ".bdf": "edf",
    ".wav": "wav",
    ".npy": "npy",
    ".mat": "mat",
    ".sigmf-meta": "sigmf_recording",
    ".sigmf": "sigmf_recording",
}
READ_ONLY = {".mat": ".csv"}  # and what such files are written as by default
# Any other file is tried as text, but these would only fail in some obscure way.
FOREIGN = (".xls", ".xlsx", ".ods", ".json", ".xml", ".pdf", ".zip", ".gz", ".npz", ".h5", ".parquet", ".png")
WRITABLE = ", ".join(suffix for suffix in MODULES if suffix not in (*READ_ONLY, ".log", ".dat", ".asc"))


def header_beside(path: Path) -> Path | None:
    """Finds the header of the WFDB or SigMF recording that `path` names or is a part of."""
    if path.suffix.lower() == ".sigmf-data":
        return path.with_suffix(".sigmf-meta")
    stems = [] if path.is_file() else [path.name]
    if path.suffix.lower() in (".dat", ".mat") or (path.is_file() and path.suffix.lower() not in MODULES):
        stems.append(path.stem)
    headers = (path.with_name(stem + suffix) for stem in stems for suffix in (".hea", ".HEA"))
    return next(filter(Path.is_file, headers), None)


def main_file(path: Path) -> Path:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name one recording in it.")
    if path.suffix.lower() in FOREIGN:
        raise InputError(f"{path} is not in a format that is read here. Unpack it, or export it as CSV.")
    path = header_beside(path) or path
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Export it again.")
    return path


def module_name(path: Path) -> str:
    return MODULES.get(path.suffix.lower(), MODULES[".txt"])


def module_for(path: Path) -> ModuleType:
    return import_module(f"{__package__}.{module_name(path)}")


def are_alike(one: Path, other: Path) -> bool:
    # BDF is EDF with wider samples: one module, but two formats.
    return len({(module_name(path), path.suffix.lower() == ".bdf") for path in (one, other)}) == 1


def output_file(path: Path, source: Path | None) -> Path:
    """Returns the main file of what is written when `path` is asked for."""
    suffix, own = path.suffix.lower(), source.suffix.lower() if source else None
    if suffix == ".sigmf-data":
        return path.with_suffix(".sigmf-meta")
    if suffix in (".dat", "") and own == ".hea":
        return path.with_suffix(".hea")
    if suffix in READ_ONLY or (suffix not in MODULES and suffix != own):
        raise InputError(f"{path} does not name a format that is written here. End it in one of {WRITABLE}.")
    return path
