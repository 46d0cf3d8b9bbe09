"""Rewrites the score tables of the README and the docs from the presets' cards.

python benchmarks/score_tables.py

Each page's tables are a module of benchmarks/card_tables/.
"""

import importlib
import pkgutil

import card_tables
from pages import rewrite


def tables() -> dict[tuple[str, str], str]:
    """Gives every table by its page and its section's name."""
    names = [module.name for module in pkgutil.iter_modules(card_tables.__path__)]
    modules = [importlib.import_module(f"card_tables.{name}") for name in names]
    return {(module.PAGE, section): table for module in modules for section, table in module.tables().items()}


def main() -> None:
    for (page, section), table in tables().items():
        rewrite(page, section, table)


if __name__ == "__main__":
    main()
