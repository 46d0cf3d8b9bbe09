import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.cli.demo import DEMOS
from denoisezoo.datasets.example_signals import example_signal

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("kind", DEMOS)
def test_the_demo_gains_and_writes_its_plot(cli, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before, after = map(float, re.findall(r"(-?[\d.]+) dB", cli("demo", kind).out))
    assert after > before + 6
    assert (tmp_path / f"demo_{kind}.png").read_bytes().startswith(b"\x89PNG")


def test_the_demos_ecg_is_an_upright_lead_ii():
    samples, _, seed = DEMOS["ecg"]
    lead = example_signal("ecg", samples, 250, seed)[1]
    peak = 250 + lead[250:-250].argmax()
    beat = lead[peak - 75 : peak + 125] - np.median(lead)
    p_wave, qrs, t_wave = beat[:60], beat[60:90], beat[110:]
    assert qrs.max() > 1 > 3 * -qrs.min() and (qrs > qrs.max() / 2).sum() / 250 < 0.04
    assert 0.1 < p_wave.max() < t_wave.max() < 0.5 and min(p_wave.min(), t_wave.min()) > -0.05


def test_list_and_info_show_every_card(cli):
    listed = cli("list").out
    for name, card in dz.presets().items():
        assert re.search(rf"^{name} ", listed, re.MULTILINE)
        assert f"{card.multiply_adds_per_sample:,}" in cli("info", name).out
        assert json.loads(cli("info", name, "--json").out)["scores"] == card.scores


def test_info_says_what_a_preset_can_do(cli):
    assert re.search(r"channels +2 to 16 leads\nerror bars +yes\nstreams +no\n", cli("info", "ecg_leads").out)
    assert re.search(r"error bars +no\nstreams +yes", cli("info", "gyro_live").out)


def test_a_table_that_goes_to_a_file_has_no_trailing_spaces(cli):
    assert " \n" not in cli("list").out


def test_the_command_tells_its_version(cli):
    assert cli("--version").out == f"denoise-zoo {dz.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["info", "ekg"], "Did you mean ecg"),
        (["demo", "eeg"], "Choose from ecg"),
        (["train", "checkpoints"], "no recipe named 'checkpoints'"),
        (["evaluate", "ecg", "--data", "."], "does not hold qt-database"),
    ],
)
def test_a_mistake_gets_one_line_and_a_failing_status(cli, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments)
    assert result.code == 1 and message in result.err and result.err.count("\n") == 1


def test_tensorflow_starts_in_silence():
    code = "import denoisezoo as dz, numpy as np; dz.load('ecg_live')(np.zeros((1, 9, 1)))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_wheel_holds_everything_and_runs_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "uv", "build", "--quiet", "--python", sys.executable, "-o", tmp_path, ROOT]
    subprocess.run(build, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 30e6
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    sources = [
        path
        for folder in ("zoo", "cli", "datasets", "export", "recipes")
        for path in (ROOT / folder).rglob("*.py")
    ]
    assert len(list((tmp_path / "site" / "denoisezoo").rglob("*.py"))) == len(sources)
    code = "import denoisezoo as dz; print(dz.__file__, *dz.presets(), len(dz.denoise([1, 2], 'ecg', 250)))"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path / "site", capture_output=True, text=True)
    assert done.stdout.split() == [str(tmp_path / "site/denoisezoo/__init__.py"), *dz.presets(), "2"]


@pytest.mark.parametrize("command", [[], ["denoise"], ["export"]])
def test_the_help_shows_no_value_after_a_flag(cli, command):
    text = cli(*command, "--help").out
    assert "--help" in text and "<bool>" not in text
