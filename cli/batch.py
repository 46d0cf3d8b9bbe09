"""Cleans many files at once, takes up where an earlier run stopped, and ranks the recordings by doubt."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path

from denoisezoo.errors import InputError
from denoisezoo.runtime.offline import MOST_DEFAULT_THREADS, usable_cores
from denoisezoo.system.atomic import check_free
from denoisezoo.system.progress import progress_bar

from .cleaning import DoubtScore, Report, Settings, clean_file
from .drafts import drafted
from .failures import cause_of, is_disk_full
from .jobs import Job, Outputs
from .journal import Journal
from .workers import run_in_workers


def _clean_in_worker(settings: Settings, threads: int, task: tuple[Job, Outputs]) -> Report:
    job, drafts = task
    return clean_file(job, settings, nullcontext(drafts), threads)


class _Batch:
    """A run's state. Workers only fill scratch folders, which this process makes, moves and clears away."""

    def __init__(self, journal: Journal, overwrite: bool, advance: Callable[[float], None]) -> None:
        self._journal, self._overwrite, self._advance = journal, overwrite, advance
        self._scratch: dict[Path, ExitStack] = {}  # by source, as are the doubts
        self.doubts: dict[Path, DoubtScore | None] = {}
        self.done_before = self.failures = 0

    def run(self, jobs: list[Job], settings: Settings, workers: int) -> None:
        threads = min(usable_cores() // min(workers, len(jobs)), MOST_DEFAULT_THREADS) or 1
        work = partial(_clean_in_worker, settings, threads)
        with ExitStack() as all_scratch:
            outcomes = run_in_workers(work, self._tasks(jobs, all_scratch), workers)
            with closing(outcomes):
                for (job, _), outcome in outcomes:
                    self._finish(job, outcome)

    def _tasks(self, jobs: list[Job], all_scratch: ExitStack) -> Iterator[tuple[Job, Outputs]]:
        for job in jobs:
            key = self._journal.key(job)
            # Even with --overwrite, a file that was cleaned in place must not be cleaned a second time.
            if self._journal.has(key) and (job.is_in_place or not self._overwrite):
                self.doubts[job.source] = self._journal.doubt(key)
                self.done_before += 1
                self._advance(1)
                continue
            scratch = self._scratch[job.source] = all_scratch.enter_context(ExitStack())
            try:
                if job.is_in_place:
                    check_free(job.source, self._overwrite)
                drafts = scratch.enter_context(
                    drafted(job.outputs, self._overwrite, partial(self._record, job, key))
                )
            except (InputError, OSError) as error:
                self._finish(job, error)
            else:
                yield job, drafts

    def _record(self, job: Job, key: str, files: list[Path]) -> None:
        self._journal.add(key, files, self.doubts[job.source])

    def _finish(self, job: Job, outcome: Report | Exception) -> None:
        """Moves a job's outputs into place or drops them, and prints its report or its error."""
        try:
            with self._scratch.pop(job.source):
                if isinstance(outcome, Exception):
                    raise outcome
                self.doubts[job.source] = outcome.doubt
        except Exception as error:
            self.doubts.pop(job.source, None)
            cause = cause_of(error)
            cause = cause if str(job.source) in cause else f"{job.source}: {cause}"
            if is_disk_full(error):  # the rest would fail too
                raise InputError(f"{cause} What is finished is kept.") from error
            print(f"Error: {cause}", file=sys.stderr)
            self.failures += 1
        else:
            # A terminal's bar redraws itself round what is written to its own stream.
            print(outcome.text, file=sys.stderr if sys.stdout.isatty() else sys.stdout, flush=True)
        self._advance(1)


def _print_ranking(doubts: dict[Path, DoubtScore | None]) -> None:
    scores = [(score, source) for source, score in sorted(doubts.items()) if score]
    if scores:
        print("\ndoubtful  typical error  recording, the most doubtful first")
    for score, source in sorted(scores, key=lambda pair: pair[0], reverse=True):
        print(f"{score.fraction:8.1%}  {score.typical_error:13.1%}  {source}")


def clean_files(jobs: list[Job], settings: Settings, folder: Path, overwrite: bool, workers: int) -> None:
    """Cleans the jobs that the journal in `folder` does not show as done, and prints what came of each."""
    with progress_bar("Cleaning", len(jobs)) as advance:
        batch = _Batch(Journal(folder, settings), overwrite, advance)
        batch.run(jobs, settings, workers)
    if batch.done_before:
        print(f"Already cleaned by an earlier run, from the same inputs and options: {batch.done_before:,}")
    _print_ranking(batch.doubts)
    if batch.failures:
        raise InputError(
            f"{batch.failures} of {len(jobs)} recordings could not be cleaned. The rest are written."
        )
