"""Which kind of data a user has given for fine-tuning or scoring."""

from collections.abc import Collection

from ..errors import InputError, argument

# The arguments that each mode needs, and those that it allows.
DATA_MODES = {
    "pairs": ({"noisy", "clean"}, {"noisy_columns", "clean_columns"}),
    "noise": ({"clean", "noise"}, {"clean_columns", "noise_columns", "snr_db"}),
    "attitude": ({"log", "attitude"}, {"attitude_columns"}),
    "no reference": ({"noisy"}, {"noisy_columns"}),
}


def _listed(names: set[str]) -> str:
    return " and ".join(map(argument, sorted(names, reverse=True)))


def data_mode(modes: Collection[str] = DATA_MODES.keys(), /, **options: object) -> str:
    """Returns which of `modes` the given arguments select, and refuses any that has no effect in it."""
    given = {name for name, value in options.items() if value is not None}
    offered = {name: parts for name, parts in DATA_MODES.items() if name in modes}
    for name, (needed, optional) in offered.items():
        if needed <= given:
            if stray := given - needed - optional:
                raise InputError(f"{_listed(stray)} cannot go with {_listed(needed)}. Give one kind of data.")
            return name
    choices = ", or ".join(_listed(needed) + " alone" * (len(needed) == 1) for needed, _ in offered.values())
    raise InputError(f"Say which data to use: {choices}.")
