"""Every example in the README, the docs and the notebooks runs, top to bottom, in an empty folder."""

import json
import re
import runpy
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import typer.main
import wfdb

import denoisezoo as dz
from denoisezoo.cli.main import app
from denoisezoo.datasets.example_signals import example_signal

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
# These install and test the project, or need a server: see test_export_usage.py for the latter.
OTHER_PROGRAMS = ("make", "pip", "tensorflow_model_server", "curl")


def by_name(name, paths):
    return pytest.mark.parametrize(name, paths, ids=lambda path: path.stem)


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """The files that the pages take a reader to have."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    ecg, gyro = example_signal("ecg", 2500, 250)[0], example_signal("gyro", 3000, 200)[0]
    for folder in ("study", "mitdb", "ARCHIVES"):
        Path(folder).mkdir()
    for name in ("recording.csv", "strap.csv", "study/a.csv", "study/b.edf"):
        dz.write(name, ecg, sample_rate=250, unit="mV")
    np.savetxt("serial.txt", 512 + 200 * ecg, "%d")
    wfdb.wrsamp("100", 250, ["mV"], ["MLII"], ecg[:, None], fmt=["212"], write_dir="mitdb")
    counts = np.c_[np.arange(len(gyro)) / 200, np.round(np.degrees(gyro) * 131)]
    np.savetxt("counts.csv", counts, "%g", ",", header="time,gx,gy,gz", comments="")


@pytest.fixture
def stand_in_server(monkeypatch):
    """Answers gRPC calls from the exported folder, with no socket."""

    def predict(request, timeout):
        import tensorflow as tf

        from denoisezoo.export.serving_folder import SessionGraph

        graph = SessionGraph(Path("models", request.model_spec.name, "1"))
        outputs = graph.run({name: tf.make_ndarray(x) for name, x in request.inputs.items()})
        return SimpleNamespace(outputs={name: tf.make_tensor_proto(x) for name, x in outputs.items()})

    monkeypatch.setattr("grpc.insecure_channel", lambda address: None)
    stub = "tensorflow_serving.apis.prediction_service_pb2_grpc.PredictionServiceStub"
    monkeypatch.setattr(stub, lambda channel: SimpleNamespace(Predict=predict))


def check_benchmark(script, arguments):
    """A benchmark takes minutes, so it is imported, and stopped once it has accepted its arguments."""

    def parse_and_stop(parser):
        assert not parser.parse_known_args(arguments)[1]
        raise InterruptedError

    with mock.patch.object(sys, "path", [str(script.parent), *sys.path]):
        main = runpy.run_path(str(script))["main"]
    if arguments:
        with (
            mock.patch("argparse.ArgumentParser.parse_args", parse_and_stop),
            pytest.raises(InterruptedError),
        ):
            main()


def run_command(line, cli):
    words, stdin = shlex.split(line, comments=True), None
    if not words or words[0] in OTHER_PROGRAMS:
        return
    if words[0] == "python":
        return check_benchmark(ROOT / words[1], words[2:])
    if words[0] == "cat":
        stdin, words = Path(words[1]).read_text(), words[3:]
    assert words[0] == "denoisezoo", line
    if "ARCHIVES" in line:  # training on the real datasets takes too long
        typer.main.get_command(app).commands[words[1]].make_context(words[1], words[2:])
        return
    result = cli(*words[1:], stdin=stdin)
    assert result.code == 0, f"{line}\n{result.err}"


@by_name("page", PAGES)
def test_a_page_s_examples_run(page, readers_folder, stand_in_server, cli, request):
    names, with_datasets = {}, []
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        assert language in ("python", "pycon", "sh", "text", "json", "c"), (
            f"An example has no language:\n{code}"
        )
        if language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                run_command(line, cli)
        elif language == "python" and "ARCHIVES" in code:
            with_datasets.append(code)
        elif language == "python":  # test_many_recordings.py runs what only a main program does
            exec(code, names)
    for code in with_datasets:
        exec(code.replace("ARCHIVES", str(request.getfixturevalue("shared_data"))), names)


@by_name("page", PAGES + NOTEBOOKS)
def test_a_page_s_links_lead_somewhere(page):
    for target, anchor in re.findall(r"(?<!\")\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@by_name("notebook", NOTEBOOKS)
def test_a_notebook_runs_and_has_its_plots_saved(notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = [cell for cell in json.loads(notebook.read_text())["cells"] if cell["cell_type"] == "code"]
    assert any("image/png" in output.get("data", ()) for cell in cells for output in cell["outputs"])
    names = {}
    for cell in cells:
        exec("".join(line for line in cell["source"] if not line.startswith("%")), names)
