"""The error that the package raises for anything a user can put right, and how messages name arguments."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any


class InputError(ValueError):
    """Raised for bad input. The message names the cause and the way out, and the error can be pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle would pass the finished message to a subclass's constructor, whatever that takes.
        return ValueError.__new__, (type(self), *self.args), self.__dict__


class DriftWarning(UserWarning):
    """Issued when a recording cannot show some or all of its gyroscope's bias, which is then left in."""


def _as_keyword(name: str, value: object) -> str:
    return f"{name}=" if value is None else f"{name}={value!r}"


# The command sets its own, which spells flags.
argument_spelling = ContextVar[Callable[[str, object], str]]("argument_spelling", default=_as_keyword)


def argument(name: str, value: object = None) -> str:
    """Spells a Python argument as the user would type it: `sample_rate=250`, or the command's flag.

    Call it when the message is made, and not at import.
    """
    return argument_spelling.get()(name, value)
