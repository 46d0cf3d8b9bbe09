import inspect
import re
import runpy
from dataclasses import is_dataclass
from pathlib import Path

import denoisezoo as dz

API = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "write_api.py"))


def gaps(member):
    """What a public name's docstring lacks."""
    text = inspect.cleandoc(member.__doc__ or "")
    if not text.split("\n\n")[0].endswith("."):
        yield "an opening sentence"
    if inspect.isclass(member) and not issubclass(member, Exception):
        # The page lists a dataclass's fields by itself, with their comments.
        if not (is_dataclass(member) or re.search(r"^(Args|Attributes):", text, re.M)):
            yield "Args or Attributes"
    elif inspect.isfunction(member):
        signature = inspect.signature(member)
        described = " ".join(re.findall(r"^    ([\w*, ]+):", text, re.M))
        yield from (name for name in signature.parameters if name not in re.findall(r"\w+", described))
        if signature.return_annotation is not None and not re.search(r"^(Returns|Yields)\b", text, re.M):
            yield "Returns"
        if not re.search(r"^Examples?:", text, re.M):
            yield "Example"


def test_every_public_name_has_a_full_docstring():
    names = dict(API["public_names"]())
    assert {"dz.denoise", "dz.datasets.EcgId", "dz.export.tflite", "dz.calibration.align"} < set(names)
    assert {name: lacking for name, member in names.items() if (lacking := list(gaps(member)))} == {}


def test_the_api_page_is_current():
    assert API["PAGE"].read_text(encoding="utf-8") == API["page"](), "Run `make api`."


def test_the_version_is_the_changelog_s_latest():
    changelog = (Path(__file__).parents[1] / "CHANGELOG.md").read_text()
    assert dz.__version__ == re.search(r"^## (\d\S*)", changelog, re.M)[1]
