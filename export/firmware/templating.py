"""Fills in the templates, and picks the C functions that some code calls."""

import re
from pathlib import Path
from string import Template

_TEMPLATES = Path(__file__).parent / "templates"


def filled(template: str, /, **fields: object) -> str:
    return Template((_TEMPLATES / f"{template}.in").read_text(encoding="utf-8")).substitute(fields)


def functions_for(code: str) -> str:
    """Returns the functions of functions.c.in that the code needs. Compilers warn of an unused one."""
    needed = ""
    for function in reversed(filled("functions.c").strip().split("\n\n")):
        (name,) = re.findall(r"^static [\w ]+ (\w+)\(", function, re.M)
        if re.search(rf"\b{name}\(", needed + code):
            needed = f"{function}\n\n{needed}"
    return needed.strip()
