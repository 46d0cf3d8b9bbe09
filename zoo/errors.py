"""The error that the package raises for anything a user can put right."""


class InputError(ValueError):
    """Bad input. The message names the cause and the way out; the CLI prints it without a traceback."""
