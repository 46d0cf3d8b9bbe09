import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_docs_score_tables_are_those_of_the_cards(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    for (page, section), table in runpy.run_path(ROOT / "benchmarks/score_tables.py")["tables"]().items():
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        assert f"<!-- {section} -->\n{table}\n<!--" in text, "Run python benchmarks/score_tables.py"
