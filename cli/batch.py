"""Cleans files: which input goes to which output, and running many at once."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from denoisezoo.errors import InputError
from denoisezoo.recordings import formats
from denoisezoo.recordings.folders import recordings_in
from denoisezoo.recordings.reading import card_for, read
from denoisezoo.recordings.writing import write
from denoisezoo.system.atomic import check_free

from .flags import use_flags
from .summary import summary


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    plot: Path | None = None


@dataclass(frozen=True)
class Settings:
    preset: str
    sample_rate: float | None = None
    unit: str | None = None
    columns: str | None = None
    overwrite: bool = False


def _refuse_clashes(jobs: list[Job]) -> None:
    # Folded, as some file systems take A.csv and a.csv for one file.
    owners = {str(job.source.resolve()).casefold(): job for job in jobs}
    for job in jobs:
        for path in filter(None, (job.target, job.plot)):
            if (owner := owners.setdefault(str(path.resolve()).casefold(), job)) is not job:
                raise InputError(
                    f"{owner.source} and {job.source} both lead to {path}. "
                    "Clean them in separate runs, or pass a folder that holds both."
                )


def plan(inputs: Sequence[Path], output: str, plot: Path | None) -> tuple[list[Job], int]:
    """Returns the jobs, and how many files in folders are not recordings. A folder's tree is kept."""
    target, others = Path(output).expanduser(), 0
    relative: dict[Path, tuple[Path, Path]] = {}  # by real path: as given, and its place under the output
    for path in inputs:
        if path.is_dir():
            found, count = recordings_in(path, [target.resolve()])
            relative |= {file.resolve(): (file, file.relative_to(path)) for file in found}
            others += count
        else:
            path = formats.header_beside(path) or path
            relative[path.resolve()] = path, Path(path.name)
    is_single = len(relative) == 1 and not any(map(Path.is_dir, inputs))
    is_folder = target.is_dir() or output.endswith(("/", os.sep))
    if is_single and not is_folder:
        [(source, _)] = relative.values()
        if target.suffix or source.suffix.lower() == ".hea":  # a WFDB record goes by its bare name
            return [Job(source, formats.output_file(target, source), plot)], 0
    if not is_folder and (target.is_file() or target.suffix.lower() in formats.MODULES):
        raise InputError(f"-o must name a folder for these inputs, not the file {target}.")
    if plot and not is_single and plot.suffix and not plot.is_dir():
        raise InputError(f"With several recordings, --plot names a folder, not the file {plot}.")
    jobs = []
    for source, name in relative.values():
        picture = plot / f"{name}.png" if plot and not is_single else plot
        written = name.with_suffix(formats.READ_ONLY.get(name.suffix.lower(), name.suffix))
        jobs.append(Job(source, target / written, picture))
    _refuse_clashes(jobs)
    return jobs, others


def clean_file(
    job: Job, settings: Settings, threads: int | None = None, progress: Callable[[float], None] | None = None
) -> str:
    """Cleans one file, and returns a report of what was read and written."""
    for path in filter(None, (job.target, job.plot)):
        check_free(path, settings.overwrite)
    if job.plot:
        from denoisezoo.plotting import before_after as plotting

        plotting.check_plot_name(job.plot)
    noisy = read(
        job.source,
        settings.preset,
        sample_rate=settings.sample_rate,
        unit=settings.unit,
        columns=settings.columns,
    )
    clean = noisy.denoise(settings.preset, threads=threads, progress=progress)
    notes = write(job.target, clean, overwrite=settings.overwrite)
    if job.plot:
        unit, breaks = noisy.unit_names[0] if noisy.unit else None, [gap.row for gap in noisy.gaps]
        # Not the file's name, which is often a person's.
        title = f"Cleaned with {Path(settings.preset).name}"
        signals = noisy.signal, clean.signal, noisy.required_rate()
        kind = card_for(settings.preset).kind
        plotting.plot_before_after(
            job.plot, *signals, noisy.columns, unit, title, breaks, settings.overwrite, kind
        )
    written = " and ".join(str(path) for path in (job.target, job.plot) if path)
    return "\n  ".join([f"{job.source}: {summary(noisy)}", *notes, f"Wrote {written}"])


def clean_files(
    jobs: Sequence[Job], settings: Settings, workers: int
) -> Iterator[tuple[Job, str | Exception]]:
    """Yields each job's report or error as it ends. Workers are processes, as parsing holds the GIL."""
    pool = ProcessPoolExecutor(min(workers, len(jobs)), multiprocessing.get_context("spawn"), use_flags)
    try:
        running = {pool.submit(clean_file, job, settings, threads=1): job for job in jobs}
        for future in as_completed(running):
            yield running[future], future.exception() or future.result()  # type: ignore[misc]
    finally:
        pool.shutdown(cancel_futures=True)
