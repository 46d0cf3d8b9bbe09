"""Without the libraries of requirements-tensorflow.txt, cleaning works and the rest says what to install."""

import re
import subprocess
import sys
from pathlib import Path

REQUIREMENTS = Path(__file__).parents[2] / "requirements-tensorflow.txt"
PROGRAM = """
import contextlib, io, sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))  # importing one of these now fails
import denoisezoo as dz
from denoisezoo.cli.main import main

def command(line):
    sys.argv[1:] = line.split()
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        try:
            main()
        except SystemExit as stop:
            return errors.getvalue() if stop.code else None

ecg = dz.datasets.simulate_ecg(4, 250, 0).signal
assert len(dz.stream("ecg_live", 250).push(ecg))
for suffix in ("csv", "edf", "hea", "wav", "sigmf"):
    dz.write(f"a.{suffix}", ecg, sample_rate=250, unit="mV")
    assert command(f"denoise a.{suffix} --preset ecg_live -o b.{suffix} --overwrite") is None
    assert len(dz.read(f"b.{suffix}").signal) == len(ecg)
dz.write("chirp.npy", dz.datasets.simulate_polynomial_phase(snr_db=20).noisy[0])
for line in ("list", "info ecg", "inspect a.csv", "demo", "estimate-chirp chirp.npy --rate 128"):
    assert command(line) is None, line

tuning = "finetune ecg --noisy a.csv --clean b.csv -o mine"
for line in ("export ecg --to onnx -o a.onnx", "train ecg -o mine", tuning):
    assert "light install" in command(line), line
for call in ("dz.load('ecg')", "dz.finetune", "dz.export", "dz.datasets.register()", "dz.datasets.pairs"):
    try:
        eval(call)
    except ImportError as error:
        assert "light install" in str(error), call
    else:
        raise AssertionError(call)
"""


def test_cleaning_works_and_the_rest_says_what_to_install(tmp_path):
    names = [name.replace("-", "_") for name in re.findall(r"^[\w-]+", REQUIREMENTS.read_text(), re.M)]
    left_out = [*names, "google", "onnx", "tensorflow_serving"]
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, *left_out], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
