"""Units, as callers and files spell them."""

import math
import re
import unicodedata

from .card import Card
from .errors import InputError

Unit = str | float | None

_DEGREE = math.pi / 180
RAD_PER_S = {"rad/s": 1.0, "mrad/s": 1e-3, "deg/s": _DEGREE, "mdeg/s": _DEGREE / 1000, "rpm": math.pi / 30}
M_PER_S2 = {"m/s²": 1.0, "g": 9.80665, "mg": 9.80665e-3}
SECONDS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "d": 86_400.0}
VOLTS = {"V": 1.0, "mV": 1e-3, "µV": 1e-6, "nV": 1e-9}

_PER_SECOND, _SECOND = r"(?:(?:/|per|p)?s(?:ec(?:ond)?)?|[*.·]?s\^?-1)", r"s(?:ec(?:ond)?s?)?"
# In lower case, without spaces or underscores, and with "u" for "µ". A sign that was not saved as UTF-8
# arrives as U+FFFD, and its place in a unit says which it was.
_SPELLINGS = {
    "rad/s": rf"rad(?:ians?|s(?=/))?{_PER_SECOND}",
    "mrad/s": rf"mrad{_PER_SECOND}",
    "deg/s": rf"(?:deg(?:rees?)?|°|[o\ufffd](?=/)|grad){_PER_SECOND}|dps",
    "mdeg/s": rf"m(?:deg|°){_PER_SECOND}|mdps",
    "rpm": "rpm",
    "m/s²": r"m/\(?s(?:ec)?\^?[2\ufffd]\)?|m/s/s|m[*.·]?s\^?-2|mp?s2",
    "g": "g",
    "mg": "mg",
    "s": rf"{_SECOND}|sek(?:unden)?",
    "ms": rf"m(?:illi)?{_SECOND}",
    "µs": rf"(?:u|micro|\ufffd){_SECOND}",
    "ns": rf"n(?:ano)?{_SECOND}",
    "min": "min(?:utes?)?",
    "h": "h|hours?",
    "d": "days?",
    "V": "v(?:olts?)?",
    "mV": "m(?:illi)?v(?:olts?)?|мв",
    "µV": "(?:u|micro|\ufffd+)v(?:olts?)?|мкв",
    "nV": "n(?:ano)?v(?:olts?)?",
    "µT": "ut",
    "mmHg": "mmhg",
    "counts": "counts|lsb|adu|ticks",
}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"


def known_unit(text: str) -> str | None:
    """Returns a unit's usual spelling: "µV" for "uV" or "microvolts", "rad/s" for "[rad s^-1]"."""
    text = unicodedata.normalize("NFKC", text).lower().replace("μ", "u").replace("−", "-")
    text = re.sub(r"[\s_]", "", text).strip("'\"*")
    text = text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text
    return next((unit for unit, pattern in _SPELLINGS.items() if re.fullmatch(pattern, text)), None)


def scale_to_model(unit: Unit, card: Card) -> float:
    """Returns the factor from the input's unit to the card's, which is 1 for a preset that needs none.

    `unit` is a name ("deg/s"), the size of one count ("1/131 deg/s"), or that size in rad/s as a number.
    """
    if unit is None or card.traits.is_scale_free:
        return 1.0
    parts = re.fullmatch(rf"(?:({_NUMBER})(?:/({_NUMBER}))?)?\s*(.*)", str(unit).strip().lower())
    if parts and any(parts.groups()) and float(parts[2] or 1):
        size = RAD_PER_S.get(known_unit(parts[3] or "rad/s") or "", 0)
        scale = float(parts[1] or 1) / float(parts[2] or 1) * size
        if 0 < scale < math.inf:
            return scale
    raise InputError(
        f"{unit!r} is not a unit that {card.name} takes. Give one of {', '.join(RAD_PER_S)}, "
        "or the size of one count, for example '1/131 deg/s'."
    )
