"""Exports presets to ONNX and TFLite, and rewrites their figures in docs/deployment.md.

python benchmarks/exports.py [PRESET...] [--data FOLDER]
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
from pages import DOCS, markdown_table, rewrite

import denoisezoo as dz
from denoisezoo.export import Report, check, signals
from denoisezoo.export.exported_model import model_to_export
from denoisezoo.export.lite_graph import LiteGraph
from denoisezoo.export.onnx_file import OnnxGraph
from denoisezoo.recipes.protocols.ecg_stress import stress_set
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.runtime.stateful import Runnable

PAGE = "deployment.md"
HEADER = ["preset", "target", "precision", "size, kB", "agreement, dB", "speed, × Keras"]
SAMPLES, LEADS = 4096, 12
# The function that writes each target, and the class that runs it.
TARGETS: dict[str, tuple[Callable[..., Report], Callable[[bytes], Runnable]]] = {
    "onnx": (dz.export.onnx, OnnxGraph),
    "tflite": (dz.export.tflite, LiteGraph),
}
FORMS = [("onnx", "float32"), ("tflite", "float32"), ("tflite", "float16"), ("tflite", "int8")]
FORMS_FOR_LEADS = [("tflite", "float32"), ("tflite", "int8")]  # such a model is slow to convert


def cpu_seconds(work: Callable[[], object]) -> float:
    """Gives the least time of a few runs, the first of which warms up."""
    return min(timeit.repeat(work, timer=time.process_time, repeat=4, number=1))


def rows(name: str, folder: Path) -> Iterator[list[str]]:
    whole = model_to_export(name, streaming=False, streams_by_default=False)
    noisy = signals.simulated(whole.card, SAMPLES, seed=1, leads=LEADS)[:1]
    keras_s = cpu_seconds(partial(whole.model.predict_on_batch, noisy))
    for target, precision in FORMS_FOR_LEADS if whole.card.lead_range else FORMS:
        write, opened = TARGETS[target]
        try:
            report = write(name, folder / f"{name}-{target}-{precision}", precision)
        except dz.InputError as refusal:
            yield [f"`{name}`", target, precision, "", f"refused: {reason(refusal)}", ""]
            continue
        streaming = "frame" in report.about
        exported = replace(whole, streaming=streaming, samples=report.about.get("frame"))
        seconds = cpu_seconds(partial(check.run, exported, opened(report.path.read_bytes()), noisy))
        agreement = "exact" if report.agreement_db == check.PERFECT_DB else f"{report.agreement_db:.0f}"
        form, size = f"{target}, stream" if streaming else target, f"{report.size_bytes / 1000:,.1f}"
        yield [f"`{name}`", form, precision, size, agreement, f"{keras_s / seconds:.2g}"]


def reason(refusal: dz.InputError) -> str:
    """Gives the figure that fell short, or else the whole message."""
    found = re.search(r"to [\d.-]+ dB|loses [\d.]+ dB", str(refusal))
    return found[0].removeprefix("to ") if found else str(refusal)


def rows_on_page(name: str) -> list[list[str]]:
    table = (DOCS / PAGE).read_text(encoding="utf-8").split("<!-- table -->")[1].split("<!--")[0]
    return [line[2:-2].split(" | ") for line in table.splitlines() if line.startswith(f"| `{name}` |")]


def int8_loss(file: Path, space: Workspace) -> str:
    """Scores `ecg_live` on real records and noise, and its int8 file run frame by frame."""
    if not file.exists():
        return "`ecg_live` does not pass the check in int8."
    data, graph = stress_set("qt", "test", space), LiteGraph(file.read_bytes())
    stream = model_to_export("ecg_live", streaming=True, streams_by_default=True)
    noisy = data.noisy("mix", 6)
    in_int8 = check.run(replace(stream, samples=stream.frame), graph, noisy.T[..., None].astype(np.float32))
    before, after = map(data.snr_db, (dz.denoise(noisy, "ecg_live", data.sample_rate), in_int8[..., 0].T))
    return (
        f"On the ECG stress protocol's QT set with mixed noise at 6 dB, `ecg_live` scores {before:.2f} dB in "
        f"float32 and\n{after:.2f} dB in int8. "
        f"It takes {stream.card.multiply_adds_per_sample:,} multiply-adds a sample."
    )


def main() -> None:
    parser = workspace_parser(__doc__)
    parser.add_argument("presets", nargs="*", help="measure only these, and keep the other rows")
    arguments, shipped = parser.parse_args(), list(dz.presets())
    names = arguments.presets or shipped
    if unknown := sorted(set(names) - set(shipped)):
        parser.error(f"there is no preset named {unknown[0]}. Choose from {', '.join(shipped)}")
    with tempfile.TemporaryDirectory() as folder:
        every_row = (
            row
            for name in shipped
            for row in (rows(name, Path(folder)) if name in names else rows_on_page(name))
        )
        rewrite(PAGE, "table", markdown_table(HEADER, every_row, text_columns=3))
        if "ecg_live" in names:
            space = Workspace(arguments.data, arguments.work)
            print(loss := int8_loss(Path(folder, "ecg_live-tflite-int8"), space))
            rewrite(PAGE, "int8 loss", loss)


if __name__ == "__main__":
    main()
