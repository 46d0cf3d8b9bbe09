"""Units of angular rate, as callers state them."""

import math
import re

from denoisezoo.card import Card
from denoisezoo.errors import InputError

Unit = str | float | None

_DEGREE = math.pi / 180
RAD_PER_S = {
    "rad/s": 1.0,
    "mrad/s": 1e-3,
    "deg/s": _DEGREE,
    "°/s": _DEGREE,
    "dps": _DEGREE,
    "mdps": _DEGREE / 1000,
}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"


def scale_to_model(unit: Unit, card: Card) -> float:
    """What one step of the input is in the card's unit; 1 for a preset that needs none.

    `unit` is a name ("deg/s"), the size of one count ("1/131 deg/s"), or that size in rad/s as a number.
    """
    if unit is None or card.unit is None:
        return 1.0
    parts = re.fullmatch(rf"(?:({_NUMBER})(?:/({_NUMBER}))?)?\s*(\D*)", str(unit).strip().lower())
    if parts and any(parts.groups()) and float(parts[2] or 1):
        scale = float(parts[1] or 1) / float(parts[2] or 1) * RAD_PER_S.get(parts[3] or card.unit, 0)
        if 0 < scale < math.inf:
            return scale
    raise InputError(
        f"{unit!r} is not a unit that {card.name} takes. Give one of {', '.join(RAD_PER_S)}, "
        "or the size of one count, for example '1/131 deg/s'."
    )
