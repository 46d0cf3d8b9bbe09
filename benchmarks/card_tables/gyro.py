"""The gyroscope page's figures: the scores on "Shaken", and the presets' sizes and training times."""

from pages import markdown_table

from . import CARDS, label

PAGE = "gyro.md"
PRESETS = ("gyro", "gyro_live")


def _shaken() -> str:
    scores = CARDS["gyro"].scores | CARDS["gyro_live"].scores
    rows = (
        [
            label(method),
            f"**{row['shaken_snr_db']:.2f}**",
            f"{row['shaken_worst_draw_snr_db']:.1f}, {row['shaken_best_draw_snr_db']:.1f}",
            *(f"{figure:.1f}" for measure, figure in row.items() if measure.startswith("white_")),
            f"**{row['three_speeds_snr_db']:.2f}**",
        ]
        for method, row in sorted(
            scores.items(), key=lambda item: (item[0] not in PRESETS, -item[1]["shaken_snr_db"])
        )
    )
    levels = [heading for white in ("0.01", "0.03", "0.1") for heading in (white, "with tones")]
    return markdown_table(
        ["method", "**Shaken**", "worst and best draw", *levels, "**three speeds**"], rows, 1
    )


def _sizes() -> str:
    cards = [CARDS[name] for name in PRESETS]
    rows = [
        ["parameters", *(f"{card.parameters:,}" for card in cards)],
        ["multiply-adds a sample", *(f"{card.multiply_adds_per_sample:,}" for card in cards)],
        ["training steps", *(f"{card.recipe['steps']:,}" for card in cards)],
        [
            "training minutes, on one core of an AMD EPYC",
            *(f"{card.recipe['training_cpu_seconds'] / 60:.0f}" for card in cards),
        ],
        [
            'largest shift of the mean on "Shaken", µrad/s',
            *(f"{card.scores[card.name]['mean_shift_urad_per_s']:.0f}" for card in cards),
        ],
    ]
    return markdown_table(["", *map(label, PRESETS)], rows, 1)


def tables() -> dict[str, str]:
    return {"shaken": _shaken(), "sizes": _sizes()}
