"""Plans a run of `denoise`: which input goes to which outputs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from denoisezoo.errors import InputError
from denoisezoo.recordings import formats
from denoisezoo.recordings.folders import recordings_in

Outputs = dict[str, Path]  # by the option that asks for each
CLEAN, STD, PLOT = "-o", "--std", "--plot"


@dataclass(frozen=True)
class Job:
    source: Path
    outputs: Outputs

    @property
    def is_in_place(self) -> bool:
        return self.outputs[CLEAN].resolve() == self.source.resolve()


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    is_batch: bool  # a folder or several files were given, rather than one file
    other_files: int  # in the folders, which are not recordings
    unreadable: list[InputError]  # one for each subfolder that cannot be listed


def _refuse_clashes(jobs: list[Job]) -> None:
    def key(path: Path) -> str:
        return str(path.resolve()).casefold()  # some file systems take A.csv and a.csv for one file

    owners = {key(job.source): (job, CLEAN) for job in jobs}
    for job in jobs:
        for option, path in job.outputs.items():
            owner, its_option = owners.setdefault(key(path), (job, option))
            if owner is not job:
                are_apart = owner.source.parent != job.source.parent
                raise InputError(
                    f"{owner.source} and {job.source} both lead to {path}. Clean them into separate folders, "
                    + ("or pass a folder that holds both." if are_apart else "or rename one.")
                )
            if its_option != option:
                raise InputError(
                    f"{option} leads to {path}, which is an input or another output. Choose another."
                )


def _place(option: str, given: str, source: Path, name: Path, is_batch: bool) -> Path:
    """Returns one output's path. `name` is the source's own place, should the option name a folder."""
    path = Path(given).expanduser()
    if not (path.is_dir() or given.endswith(("/", os.sep))):
        is_record = option != PLOT and source.suffix.lower() == ".hea"  # WFDB's go by their bare names
        if not is_batch and (path.suffix or is_record):
            has_own_format = option == CLEAN or is_record
            return path if option == PLOT else formats.output_file(path, source if has_own_format else None)
        if path.is_file() or path.suffix.lower() in (*formats.MODULES, ".png", ".svg", ".pdf"):
            raise InputError(f"{option} must name a folder for these inputs, not the file {path}.")
    if option == PLOT:
        return path / f"{name}.png"
    if option == STD and name.suffix.lower() not in formats.MODULES:
        return path / f"{name}.csv"
    return path / name.with_suffix(formats.READ_ONLY.get(name.suffix.lower(), name.suffix))


def plan(inputs: Sequence[Path], outputs: dict[str, str]) -> Plan:
    """Finds the recordings, and where the outputs of each go. A folder's tree is kept."""
    skipped = [Path(given).expanduser().resolve() for option, given in outputs.items() if option != PLOT]
    others, unreadable = 0, list[InputError]()
    sources: dict[Path, tuple[Path, Path]] = {}  # by real path: as given, and its place under an output
    for path in inputs:
        if path.is_dir():
            found, count = recordings_in(path, skipped, unreadable.append)
            sources |= {file.resolve(): (file, file.relative_to(path)) for file in found}
            others += count
        else:
            path = formats.header_beside(path) or path
            sources[path.resolve()] = path, Path(path.name)
    is_batch = len(sources) > 1 or any(map(Path.is_dir, inputs))
    jobs = [
        Job(
            source,
            {option: _place(option, given, source, name, is_batch) for option, given in outputs.items()},
        )
        for source, name in sources.values()
    ]
    _refuse_clashes(jobs)
    return Plan(jobs, is_batch, others, unreadable)
