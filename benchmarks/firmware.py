"""Runs the plain C exports on an emulated Cortex-M4, and rewrites the figures in docs/microcontrollers.md.

python benchmarks/firmware.py [--data FOLDER] [--split validation]
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from arguments import workspace_parser
from cortex_m4 import PACKAGES, emulate, has_tools
from pages import markdown_table, rewrite

import denoisezoo as dz
from denoisezoo.export.firmware.files import PRECISIONS
from denoisezoo.export.firmware.host import HostProgram, find_compiler
from denoisezoo.export.signals import simulated
from denoisezoo.recipes.protocols.ecg_stress import Array, stress_set
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.runtime.stateful import run_whole
from denoisezoo.scoring import snr_db

PAGE = "microcontrollers.md"
SAMPLES = 3200
HEADER = ["preset", "precision", "instructions a sample", "the same, portable", "flash, kB", "RAM, kB"]


def rows(folder: Path) -> Iterator[list[str]]:
    for name, card in dz.presets().items():
        if card.frame is None or card.lookahead is None:
            continue
        noisy = simulated(card, SAMPLES, seed=1)[0, :, 0]
        expected = dz.denoise(noisy, name, card.sample_rate)[: -card.lookahead]
        for precision in PRECISIONS:
            source = dz.export.plain_c(name, folder / f"{name}-{precision}/denoiser.c", precision).path
            run = emulate(source, noisy, card.frame)
            portable = emulate(source, noisy, card.frame, "-DDENOISEZOO_PORTABLE")
            yield [
                f"`{name}`",
                precision,
                *(f"{one.instructions_per_sample:,.0f}" for one in (run, portable)),
                *(f"{size / 1000:.1f}" for size in (run.flash_bytes, run.ram_bytes)),
                f"{snr_db(expected, run.clean[card.lookahead :]):.0f}",
            ]


def protocol_loss(source: Path, compiler: list[str], split: str, space: Workspace) -> str:
    """Scores `ecg_live` on the stress protocol's QT set, with `denoise` and as C on this computer."""
    data, card = stress_set("qt", split, space), dz.presets()["ecg_live"]
    program = HostProgram(compiler, source, "denoiser", source.with_name("build"))

    def in_int8(cuts: Array, _: float) -> Array:
        assert card.frame and card.lookahead
        leads = cuts.T[..., None].astype(np.float32)
        return np.hstack(
            [run_whole(program, card.frame, card.lookahead, lead) for lead in leads], dtype=float
        )

    methods = (lambda cuts, rate: dz.denoise(cuts, "ecg_live", rate), in_int8)
    before, after = (np.mean(list(data.snr_by_noise(method).values())) for method in methods)
    return (
        f"On the {split} split of the ECG stress protocol's QT set, `ecg_live` scores {before:.2f} dB with\n"
        f"`denoise` and {after:.2f} dB as plain C in int8, a loss of {before - after:.2f} dB."
    )


def main() -> None:
    parser = workspace_parser(__doc__)
    parser.add_argument("--split", choices=("test", "validation"), default="test", help="to score int8 on")
    options = parser.parse_args()
    if not has_tools() or not (compiler := find_compiler()):
        sys.exit(f"This needs a C compiler, Arm's GCC and QEMU. On Debian: apt install gcc {PACKAGES}")
    with tempfile.TemporaryDirectory() as folder:
        table = markdown_table([*HEADER, "agreement, dB"], rows(Path(folder)), text_columns=2)
        rewrite(PAGE, "table", table)
        source, space = Path(folder, "ecg_live-int8/denoiser.c"), Workspace(options.data, options.work)
        print(loss := protocol_loss(source, compiler, options.split, space))
        rewrite(PAGE, "int8 loss", loss)


if __name__ == "__main__":
    main()
