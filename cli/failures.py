"""Puts an error into one line that names its true cause."""

import errno
import re

from denoisezoo.errors import InputError

# How LiteRT, the loader of compiled modules and Python's threads say it, in errors of other types.
_NO_MEMORY = re.compile(
    r"failed to (?:allocate|map segment)|bad_alloc|can't start new thread|cannot allocate", re.I
)


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def is_out_of_memory(error: BaseException | None) -> bool:
    if error is None or isinstance(error, InputError):
        return False
    is_said = isinstance(error, RuntimeError | ImportError | OSError) and _NO_MEMORY.search(str(error))
    return bool(is_said) or isinstance(error, MemoryError) or is_out_of_memory(error.__context__)


def cause_of(error: BaseException) -> str:
    if is_disk_full(error):
        return "The disk is full. Free some space or write to another, and run again."
    if isinstance(error, OSError) and error.errno == errno.EFBIG:
        return "An output is larger than its disk or `ulimit -f` allows. Write to another disk."
    if is_out_of_memory(error):
        return "There is not enough memory. Close other programs or split the recording, and run again."
    return str(error)
