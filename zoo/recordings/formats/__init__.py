"""Which module reads and writes which files. A module, and so its library, is imported on first use.

Each has `load(path) -> SourceFile`, and unless it is read only, `create(path, recording) -> Notes`.
"""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from importlib import import_module
from pathlib import Path
from types import ModuleType

from ...errors import InputError

MODULES = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".log", ".dat", ".asc", ".gcsv"), "text.table"),
    ".hea": "wfdb_record",
    ".edf": "edf",
    ".bdf": "edf",
    ".wav": "wav",
    ".flac": "flac",
    ".npy": "npy",
    ".sigmf-meta": "sigmf_recording",
    ".sigmf": "sigmf_recording",
    **dict.fromkeys((".cf32", ".cfile", ".cs16", ".cs8", ".cu8"), "raw_iq"),
    ".mat": "mat",
    ".dcm": "dicom",
    ".acq": "acqknowledge",
    ".ulg": "ulog",
    ".xlsx": "xlsx",
}
# And what such files are written as by default.
READ_ONLY = dict.fromkeys((".mat", ".dcm", ".acq", ".ulg", ".xlsx"), ".csv")
# Any other file is tried as text, but these would only fail in some obscure way.
FOREIGN = (".xls", ".ods", ".json", ".xml", ".pdf", ".zip", ".gz", ".npz", ".h5", ".parquet", ".png")
WRITABLE = ", ".join(
    suffix for suffix in MODULES if suffix not in (*READ_ONLY, ".log", ".dat", ".asc", ".gcsv")
)
_CONTROL_CODE = re.compile(rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]")


def header_beside(path: Path) -> Path | None:
    """Finds the header of the WFDB or SigMF recording that `path` names or is a part of."""
    if path.suffix.lower() == ".sigmf-data":
        return path.with_suffix(".sigmf-meta")
    stems = [] if path.is_file() else [path.name]
    if path.suffix.lower() in (".dat", ".mat") or (path.is_file() and path.suffix.lower() not in MODULES):
        stems.append(path.stem)
    headers = (path.with_name(stem + suffix) for stem in stems for suffix in (".hea", ".HEA"))
    return next(filter(Path.is_file, headers), None)


def not_read(path: Path) -> InputError:
    hint = (
        "If it is WFDB data, put its .hea beside it" if path.suffix.lower() == ".dat" else "Export it as one"
    )
    return InputError(
        f"{path} is in a format that is not read. The formats that are read are text tables, "
        f"{', '.join(suffix for suffix in MODULES if MODULES[suffix] != MODULES['.txt'])}. {hint}."
    )


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1 << 14)
    if start.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and start.count(b"\n\0") + start.count(b"\0\n"):
        return False
    # UTF-16 has NULs, and a serial log may start with some noise. A tenth of random bytes are control codes.
    start = start.replace(b"\0", b"")
    return not start or len(_CONTROL_CODE.findall(start)) > max(len(start) / 25, 16)


def main_file(path: Path) -> Path:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name one recording in it.")
    if path.suffix.lower() in FOREIGN:
        raise not_read(path)
    path = header_beside(path) or path
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Export it again.")
    if module_name(path) == MODULES[".txt"] and _is_binary(path):
        raise not_read(path)
    return path


def module_name(path: Path) -> str:
    return MODULES.get(path.suffix.lower(), MODULES[".txt"])


def module_for(path: Path) -> ModuleType:
    return import_module(f"{__package__}.{module_name(path)}")


def are_alike(one: Path, other: Path) -> bool:
    if (one.suffix.lower(), other.suffix.lower()) == (".xlsx", ".csv"):  # a sheet is read as that text
        return True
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
