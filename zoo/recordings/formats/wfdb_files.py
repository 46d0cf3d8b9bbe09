"""The files that make up a WFDB record, found from its header without importing wfdb."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from .. import formats

HEADER_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape"}
SKIP, AUX = 59, 63  # the annotation codes that further bytes follow
LARGEST_BLOCK = 8192  # old annotation files are filled up with zeros to a whole disk block


@dataclass(frozen=True)
class Header:
    path: Path
    first: list[str]  # the record line's fields
    lines: list[list[str]]  # the fields of each signal or segment
    comments: list[str]

    @classmethod
    def read(cls, path: Path) -> "Header":
        lines = [line.strip("\ufeff \t") for line in path.read_text(**HEADER_TEXT).splitlines()]
        first, *rest = [line.split(maxsplit=8) for line in lines if line and not line.startswith("#")] or [
            [""]
        ]
        return cls(path, first, rest, [line for line in lines if line.startswith("#")])

    @property
    def has_segments(self) -> bool:
        """Whether the name ends in a number of segments. A slash may also follow a folder's name."""
        return bool(re.search(r"/\d+$", self.first[0])) and all(len(fields) == 2 for fields in self.lines)

    def part(self, name: str) -> Path:
        """Finds a signal file or a segment's header: beside this one, or else in the subfolder it names."""
        named = PureWindowsPath(name + ".hea" * self.has_segments)  # which takes both kinds of slash
        beside, below = self.path.parent / named.name, self.path.parent.joinpath(*named.parts)
        is_inside = not named.anchor and ".." not in named.parts
        return below if is_inside and below.is_file() and not beside.is_file() else beside

    def parts(self) -> list[Path]:
        return [self.part(fields[0]) for fields in self.lines if fields[0] != "~"]


def _holds_annotations(path: Path) -> bool:
    """Tells whether a file is a series of MIT-format annotations up to its end. Any suffix may be one's."""
    with path.open("rb") as file:
        while len(word := file.read(2)) == 2 and word != b"\0\0":
            code, value = divmod(int.from_bytes(word, "little"), 1024)
            file.read(4 if code == SKIP else value + value % 2 if code == AUX else 0)
        return word == b"\0\0" and not any(file.read(LARGEST_BLOCK)) and not file.read(1)


def annotation_files(header: Path) -> list[Path]:
    taken = set(Header.read(header).parts())
    return [
        path
        for path in sorted(header.parent.glob(f"{glob.escape(header.stem)}.*"))
        if path.stem == header.stem and path not in taken and path.is_file()
        if path.suffix.lower() not in (*formats.MODULES, *formats.FOREIGN, ".sigmf-data")
        if _holds_annotations(path)
    ]
