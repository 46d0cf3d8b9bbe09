"""Which kind of data a user has given for fine-tuning or scoring."""

from ..errors import InputError, argument

# What each situation needs, and what else it takes.
SITUATIONS = {
    "pairs": ({"noisy", "clean"}, {"noisy_columns", "clean_columns"}),
    "noise": ({"clean", "noise"}, {"clean_columns", "noise_columns", "snr"}),
    "attitude": ({"log", "attitude"}, {"attitude_columns"}),
}


def _flags(names: set[str]) -> str:
    return " and ".join(map(argument, sorted(names, reverse=True)))


def situation(**options: object) -> str:
    """An option that would have no effect is refused."""
    given = {name for name, value in options.items() if value is not None}
    offered = {name: parts for name, parts in SITUATIONS.items() if parts[0] <= set(options)}
    for name, (needed, optional) in offered.items():
        if needed <= given:
            if stray := given - needed - optional:
                raise InputError(f"{_flags(stray)} cannot go with {_flags(needed)}. Give one kind of data.")
            return name
    choices = ", or ".join(_flags(needed) for needed, _ in offered.values())
    raise InputError(f"Say which data to use: {choices}.")
