"""A progress bar for long work, drawn only where standard error is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def has_terminal() -> bool:
    """Whether standard error is a terminal. A program without a console has no standard error at all."""
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def progress_bar(description: str, total: float, done: int = 0) -> Iterator[Callable[[float], None]]:
    """Yields a function that advances the bar by so much."""
    if not has_terminal():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total, completed=done)
        yield lambda amount: bar.advance(task, amount)
