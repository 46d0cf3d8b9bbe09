"""Makes the library's messages name the command's flags instead of Python arguments."""

import shlex

from denoisezoo.errors import argument_spelling

RENAMED = {"sample_rate": "rate", "snr_db": "snr", "source": "data", "calibration": "calibrate"}


def _as_flag(name: str, value: object) -> str:
    flag = "--" + RENAMED.get(name, name).replace("_", "-")
    return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"


def use_flags() -> None:
    argument_spelling.set(_as_flag)
