import score_tables
from pages import DOCS


def test_the_docs_score_tables_are_those_of_the_cards():
    tables = score_tables.tables()
    assert {"../README.md", "ecg.md"} <= {page for page, _ in tables}
    for (page, section), table in tables.items():
        text = (DOCS / page).read_text(encoding="utf-8")
        assert f"<!-- {section} -->\n{table}\n<!--" in text, "Run python benchmarks/score_tables.py"
