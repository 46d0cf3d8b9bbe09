"""The `list` and `info` commands."""

from typing import Annotated

import typer

from denoisezoo.card import TFLITE_FILE, Card
from denoisezoo.catalogue import find_preset, presets

from .printing import print_scores, print_table

PresetArgument = Annotated[str, typer.Argument(help="A name from `denoisezoo list`, or a preset folder.")]


def _rates(card: Card) -> str:
    return "{:g} to {:g} Hz".format(*card.rate_range) if card.rate_range else "any"


def list_presets() -> None:
    """Show the shipped presets."""
    rows = ([name, card.kind, _rates(card), card.description] for name, card in presets().items())
    print_table(["preset", "kind", "rates", "job"], rows)


def info(
    preset: PresetArgument, as_json: Annotated[bool, typer.Option("--json", help="Print card.json.")] = False
) -> None:
    """Show a preset's card."""
    found = find_preset(preset)
    found.read(TFLITE_FILE)
    card = found.card
    if as_json:
        print(card.to_json(), end="")
        return
    facts = {
        "name": card.name,
        "job": card.description,
        "kind": card.kind,
        "recordings' rates": _rates(card),
        "model's rate": f"{card.sample_rate:g} Hz",
        "content above its band": card.above_band,
        "unit": card.unit or "any",
        "channels": "{} to {} leads".format(*card.lead_range) if card.lead_range else str(card.channels),
        "error bars": "yes" if card.has_std else "no",
        "streams": f"yes, with a look-ahead of {card.lookahead:,} samples" if card.is_live else "no",
        "context": f"{card.context:,} samples",
        "parameters": f"{card.parameters:,}",
        "multiply-adds per sample": f"{card.multiply_adds_per_sample:,}",
        "training data": card.training_data,
        "licence": card.licence,
        "recipe": ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in card.recipe.items()),
    }
    print_table(None, facts.items())
    if card.scores:
        print()
        print_scores(card.scores)
