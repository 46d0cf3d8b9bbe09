"""Exports every preset to every target and precision, and rewrites the figures in docs/deployment.md.

python benchmarks/exports.py [--data FOLDER]
"""

import re
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from arguments import workspace_parser
from pages import markdown_table, rewrite
from speed_interfaces import array_in

import denoisezoo as dz
from denoisezoo.export import Report, check, signals
from denoisezoo.export.exported_model import model_to_export
from denoisezoo.export.lite_graph import LiteGraph
from denoisezoo.export.micro_interpreter import MicroGraph
from denoisezoo.export.onnx_file import OnnxGraph
from denoisezoo.export.serving_folder import SessionGraph
from denoisezoo.recipes.protocols.ecg_stress import Array, stress_set
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.runtime.stateful import Runnable

PAGE = "deployment.md"
SAMPLES = 4096


# The function, its precisions, and how to run what it wrote.
TARGETS: dict[str, tuple[Callable[..., Report], list[str], Callable[[Path], Runnable]]] = {
    "saved-model": (dz.export.saved_model, ["float32"], SessionGraph),
    "onnx": (dz.export.onnx, ["float32"], lambda path: OnnxGraph(path.read_bytes())),
    "tflite": (dz.export.tflite, ["float32", "float16", "int8"], lambda path: LiteGraph(path.read_bytes())),
    "c": (dz.export.c_source, ["float32", "int8"], lambda path: MicroGraph(array_in(path))),
}


def cpu_seconds(work: Callable[[], object]) -> float:
    """The least of a few runs, the first of which warms up. Slow work runs once."""
    timer = timeit.Timer(work, timer=time.process_time)
    first = timer.timeit(1)
    return first if first > 3 else min(timer.repeat(3 if first < 0.5 else 1, 1))


def rows(name: str, folder: Path) -> Iterator[list[str]]:
    whole = model_to_export(name, streaming=False, streams_by_default=False)
    noisy = signals.simulated(whole.card, SAMPLES, seed=1)[:1]
    keras_s = cpu_seconds(partial(whole.model.predict_on_batch, noisy))
    for target, (write, precisions, opened) in TARGETS.items():
        for precision in precisions:
            try:
                report = write(name, folder / f"{name}-{target}-{precision}", precision)
            except dz.InputError as refusal:
                yield [f"`{name}`", target, precision, "", "", f"refused: {reason(refusal)}", ""]
                continue
            streaming = "frame" in report.about
            exported = replace(
                whole, streaming=streaming, samples=report.samples or report.about.get("frame")
            )
            part = noisy if streaming else noisy[:, : report.samples]
            seconds = (
                cpu_seconds(partial(check.run, exported, opened(report.path), part)) * SAMPLES / part.shape[1]
            )
            sizes = [
                f"{size / 1000:,.1f}" if size else "" for size in (report.size_bytes, report.arena_bytes)
            ]
            agreement = "exact" if report.agreement_db == check.PERFECT_DB else f"{report.agreement_db:.0f}"
            form = f"{target}, stream" if streaming else target
            yield [f"`{name}`", form, precision, *sizes, agreement, f"{keras_s / seconds:.2g}"]


def reason(refusal: dz.InputError) -> str:
    """The figure that fell short, or else the whole message."""
    found = re.search(r"to [\d.-]+ dB|loses [\d.]+ dB", str(refusal))
    return found[0].removeprefix("to ") if found else str(refusal)


def protocol_loss(file: Path, space: Workspace) -> str:
    """`ecg_live` on the whole of the stress protocol's QT set, with its int8 file run frame by frame."""
    data, graph = stress_set("qt", "test", space), LiteGraph(file.read_bytes())
    stream = model_to_export("ecg_live", streaming=True, streams_by_default=True)
    stream = replace(stream, samples=stream.frame)

    def in_int8(cuts: Array, _: float) -> Array:
        return check.run(stream, graph, cuts.T[..., None].astype(np.float32))[..., 0].T.astype(float)

    methods = (lambda cuts, rate: dz.denoise(cuts, "ecg_live", rate), in_int8)
    before, after = (np.mean(list(data.snr_by_noise(method).values())) for method in methods)
    return (
        f"On the ECG stress protocol's QT set, `ecg_live` scores {before:.2f} dB in float32 and\n"
        f"{after:.2f} dB in int8, a loss of {before - after:.2f} dB. "
        f"It takes {stream.card.multiply_adds_per_sample:,} multiply-adds a sample."
    )


def main() -> None:
    space = Workspace(**vars(workspace_parser(__doc__).parse_args()))
    header = ["preset", "target", "precision", "size, kB", "arena, kB", "agreement, dB", "speed, × Keras"]
    with tempfile.TemporaryDirectory() as folder:
        every_row = (row for name in dz.presets() for row in rows(name, Path(folder)))
        rewrite(PAGE, "table", markdown_table(header, every_row, text_columns=3))
        print(loss := protocol_loss(Path(folder, "ecg_live-tflite-int8"), space))
        rewrite(PAGE, "int8 loss", loss)


if __name__ == "__main__":
    main()
