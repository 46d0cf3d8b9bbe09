"""Runs tasks in worker processes, where a worker's death fails its own task alone.

The standard library's pools either fail every task then, or wait for ever. Threads would not do, as parsing
holds the GIL.
"""

import multiprocessing
import signal
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from denoisezoo.errors import InputError
from denoisezoo.system.quiet import quiet_process

from .failures import is_out_of_memory
from .flags import use_flags
from .stopping import handled_by, uninterrupted

Task = TypeVar("Task")
Result = TypeVar("Result")


def _serve(connection: Connection, work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the parent acts on it
    use_flags()
    with quiet_process(), suppress(EOFError, ConnectionError):  # the parent has gone
        while True:
            task = connection.recv()
            try:
                outcome = work(task)
            except (InputError, OSError) as error:
                outcome = error
            except Exception as error:  # a library's own may not survive pickling
                outcome = MemoryError() if is_out_of_memory(error) else RuntimeError(repr(error))
            connection.send(outcome)
            del outcome  # an error's traceback holds the file's samples


class _Worker:
    def __init__(self, work: Callable[[Any], Any]) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, work), daemon=True)
        with theirs, handled_by(signal.SIG_IGN, [signal.SIGINT]):  # it inherits this, for while it starts
            self.process.start()

    def receive(self) -> Any:
        """Returns the task's result, or the error that ended it."""
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            self.process.join()
        code = self.process.exitcode or 0
        if code == -9:  # SIGKILL
            return ChildProcessError(
                "Its worker was killed, as happens when memory runs out. Run again, with fewer --workers."
            )
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return ChildProcessError(f"Its worker ended early ({cause}).")

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


def run_in_workers(
    work: Callable[[Task], Result], tasks: Iterable[Task], count: int
) -> Generator[tuple[Task, Result | Exception], None, None]:
    """Yields each task with its result or error as it ends. A task is drawn only when a worker is free.

    Closing the generator kills the workers, so they must hold nothing that needs clearing away.
    """
    waiting = iter(tasks)
    idle: list[_Worker] = []
    busy: dict[_Worker, Task] = {}
    try:
        while True:
            while len(busy) < count and (task := next(waiting, None)) is not None:
                with uninterrupted():
                    worker = idle.pop() if idle else _Worker(work)
                    busy[worker] = task
                with suppress(OSError):  # it has died, which `receive` reports
                    worker.connection.send(task)
            if not busy:
                return
            ready = wait([worker.connection for worker in busy])
            worker = next(worker for worker in busy if worker.connection in ready)
            outcome = worker.receive()
            if worker.process.is_alive():
                idle.append(worker)
            yield busy.pop(worker), outcome
    finally:
        with uninterrupted():
            for worker in (*busy, *idle):
                worker.end()
