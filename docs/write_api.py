"""Writes docs/api.md from the docstrings of the package's public names. `make api` runs it."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import denoisezoo

PAGE = Path(__file__).with_name("api.md")
OPENING = """# API

Every public name, after `import denoisezoo as dz`. `dz.__version__` is the release's number.
`make api` writes this page from the docstrings."""


def public_names(package: ModuleType = denoisezoo, prefix: str = "dz") -> Iterator[tuple[str, Any]]:
    """Yields each name in a package's `__all__` with its object, and then each subpackage and its names."""
    members = {f"{prefix}.{name}": getattr(package, name) for name in sorted(package.__all__, key=str.lower)}
    for name, member in sorted(members.items(), key=lambda item: inspect.ismodule(item[1])):
        yield name, member
        if inspect.ismodule(member):
            yield from public_names(member, name)


def _signature(member: Any) -> str:
    """Returns the arguments without their annotations, whose text changes with the libraries' versions."""
    if not callable(member) or (inspect.isclass(member) and "\nArgs:" not in (inspect.getdoc(member) or "")):
        return ""
    arguments = [p for p in inspect.signature(member).parameters.values() if p.name not in ("self", "cls")]
    text = str(inspect.Signature([p.replace(annotation=p.empty) for p in arguments]))
    return re.sub(r"<.*? at 0x\w+>", "...", text)


def _markdown(docstring: str) -> Iterator[str]:
    """Yields the paragraphs of a docstring, with its sections as lists and its example as code."""
    for block in re.split(r"\n\n(?=\S)", docstring):
        title, _, body = block.partition(":\n")
        body = textwrap.dedent(body)
        if title.startswith("Example") and body:
            yield f"```pycon\n{body}\n```"
        elif title in ("Args", "Attributes", "Raises"):
            yield f"**{title}**\n\n" + re.sub(r"^(\S[^:\n]*):", r"- `\1`:", body, flags=re.M)
        else:
            yield f"**{title}** {body}" if title in ("Returns", "Yields") else block


def _entry(level: str, name: str, member: Any) -> Iterator[str]:
    yield f"{level} `{name}`"
    if signature := _signature(member):
        yield f"```text\n{textwrap.fill(name + signature, 110, subsequent_indent='    ')}\n```"
    yield from _markdown(inspect.getdoc(member) or "")


def _members(name: str, cls: type) -> Iterator[str]:
    """Yields a dataclass's fields with the comments above or beside them, and then a class's methods."""
    if is_dataclass(cls) and "Attributes:" not in (cls.__doc__ or ""):
        fields = re.findall(r"^((?:    # .*\n)*)    ([a-z]\w*): [^#\n]*(.*)", inspect.getsource(cls), re.M)
        notes = {
            field: " ".join((above + beside).replace("# ", "").split()) for above, field, beside in fields
        }
        lines = [f"- `{field}`: {note}".removesuffix(": ") for field, note in notes.items()]
        yield f"**Attributes of `{name}`**\n\n" + "\n".join(lines)
    for attribute, value in vars(cls).items():
        member = getattr(cls, attribute)
        is_method = inspect.isroutine(member) or isinstance(value, property | cached_property)
        if is_method and member.__doc__ and not attribute.startswith("_"):
            yield from _entry("####", f"{name}.{attribute}", member)


def page() -> str:
    paragraphs, names = [OPENING, "## `dz`"], dict(public_names())
    described = list(names.values())
    for name, member in names.items():
        paragraphs += _entry("##" if inspect.ismodule(member) else "###", name, member)
        if inspect.isclass(member):
            paragraphs += _members(name, member)
        # A class with no public name, such as a stream, is described where it is first returned or extended.
        returned = getattr(member, "__annotations__", {}).get("return")
        for cls in getattr(returned or member, "__mro__", ()):
            if cls.__module__.startswith("denoisezoo") and cls not in described:
                described.append(cls)
                paragraphs += _members(cls.__name__, cls)
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
