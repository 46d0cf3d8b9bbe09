"""The docs' tables that come from the presets' cards, with one module for each page.

A module names its page as `PAGE`, relative to docs/. Its `tables()` gives each table by the name in the
page's comments, `<!-- NAME -->` and `<!-- end of NAME -->`. score_tables.py finds every module here.
"""

from collections.abc import Sequence

from pages import markdown_table

import denoisezoo as dz

CARDS = dz.presets()
Measures = dict[str, tuple[str, int]]  # each heading's measure on the cards, and its decimals


def figure(method: str, measure: str, decimals: int, cards: Sequence[str]) -> str:
    """Gives a method's score from its own card, or else from the first of `cards` that has it, or else ""."""
    for name in sorted(cards, key=lambda name: name != method):
        if measure in (scores := CARDS[name].scores.get(method, {})):
            return f"{scores[measure]:,.{decimals}f}"
    return ""


def label(method: str) -> str:
    """Gives a method's name for a heading, as code if it is a preset's."""
    return f"`{method}`" if method in CARDS else method


def by_method(measures: Measures, methods: Sequence[str]) -> str:
    """Makes a table with a row for each measure, and a column for each method that has any of them.

    The scores of methods that are not presets come from the cards of those that are.
    """
    cards = [method for method in methods if method in CARDS]
    columns = {m: [figure(m, *measure, cards) for measure in measures.values()] for m in methods}
    columns = {label(method): cells for method, cells in columns.items() if any(cells)}
    return markdown_table(["", *columns], zip(measures, *columns.values(), strict=True), 1)
