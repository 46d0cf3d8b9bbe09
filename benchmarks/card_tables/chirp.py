"""The score tables of the `chirp` preset."""

import numpy as np
from pages import markdown_table

from . import CARDS, by_method

PAGE = "chirp.md"
METHODS = ("chirp", "STFT garrote")
MCSM_LEVELS_DB = (-5, 0, 10, 20)
BEST_PUBLISHED = {  # output SNR in dB on mcsm-benchs, the best that we found, from January 2024
    "McMultiLinear": (0.45, 5.62, 15.70, 25.64),
    "McMultiLinear2": (0.14, 4.79, 14.89, 24.45),
    "McSyntheticMixture": (0.49, 5.49, 15.51, 25.14),
    "McSyntheticMixture2": (1.38, 6.47, 16.96, 26.15),
    "McSyntheticMixture3": (1.60, 6.93, 17.80, 27.00),
}


def mcsm_measure(level_db: int, signal: str = "") -> str:
    """Names a card's score on one signal of mcsm-benchs, or the mean of all."""
    return f"mcsm-benchs{signal and ', '}{signal}, output at {level_db} dB"


def _mcsm() -> str:
    published = BEST_PUBLISHED | {"": tuple(np.mean(list(BEST_PUBLISHED.values()), axis=0))}
    own, garrote = (CARDS["chirp"].scores[method] for method in METHODS)
    scores = {name: [own[mcsm_measure(level, name)] for level in MCSM_LEVELS_DB] for name in published}
    rows = [
        [
            name or "**mean**",
            *(f"{ours:.2f} ({best:.2f})" for ours, best in zip(row, published[name], strict=True)),
        ]
        for name, row in scores.items()
    ]
    rows.append(["garrote, mean", *(f"{garrote[mcsm_measure(level)]:.2f}" for level in MCSM_LEVELS_DB)])
    ahead = np.subtract(scores[""], published[""])
    return (
        f"`chirp` is **{ahead[:3].mean():.2f} dB** over the best published figures that we found "
        f"(in brackets), on average at -5, 0 and 10 dB,\nand {ahead[3]:.2f} dB over at 20 dB.\n\n"
    ) + markdown_table(["signal", *(f"{level} dB" for level in MCSM_LEVELS_DB)], rows, 1)


def _simulated() -> str:
    levels, scores = (-10, 0, 10, 20, 30), [CARDS["chirp"].scores[method] for method in METHODS]

    def cell(noise: str, level: int) -> str:
        return "{:.1f} ({:.1f})".format(*(row[f"gain, {noise} noise at {level} dB"] for row in scores))

    rows = (
        [noise, *(cell(noise, level) for level in levels)] for noise in ("white", "coloured", "band-limited")
    )
    return markdown_table(["noise", *(f"{level} dB" for level in levels)], rows, 1)


def tables() -> dict[str, str]:
    faithfulness = {
        "SNR of a clean input, median dB": ("clean input, median dB", 0),
        "the same at worst": ("clean input, worst dB", 0),
        "what is left of noise alone, dB": ("noise alone, dB left", 0),
    }
    card = CARDS["chirp"]
    size = (
        f"The model has {card.parameters:,} parameters, and takes {card.multiply_adds_per_sample:,} "
        "multiply-adds for a real sample and twice that for a complex one.\n`denoisezoo train chirp` takes "
        f"{card.recipe['training_cpu_seconds'] / 60:.0f} minutes of one core that has bfloat16."
    )
    return {
        "mcsm": _mcsm(),
        "simulated": _simulated(),
        "faithfulness": by_method(faithfulness, METHODS),
        "size": size,
    }
