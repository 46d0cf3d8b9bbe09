import gc
import io
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

import denoisezoo as dz
from denoisezoo.cli.main import main

os.environ["MPLBACKEND"] = "Agg"
gc.set_threshold(
    100_000
)  # tracing makes millions of objects, and collecting often would take much of the time
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")
# Hypothesis also draws constants from whichever modules are loaded, which differs from worker to worker.
providers._get_local_constants = Constants

SHARED = Path(__file__).parents[2] / "shared"


def _shared(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"needs ../shared/{name}")
    return SHARED / name


@pytest.fixture(scope="session")
def shared_data():
    return _shared("data")


@pytest.fixture(scope="session")
def shared_samples():
    return _shared("samples")


@pytest.fixture(scope="session")
def workspace(shared_data, tmp_path_factory):
    from denoisezoo.recipes.recipe import Workspace

    return Workspace(shared_data, tmp_path_factory.mktemp("work"))


@pytest.fixture
def cli(monkeypatch, capfd):
    def run(*args, stdin=None):
        monkeypatch.setattr(sys, "argv", ["denoisezoo", *map(str, args)])
        if stdin is not None:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin.encode()))))
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capfd.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def noisy_ecg():
    """30 s at 250 Hz, in mV."""
    clean = dz.datasets.simulate_ecg(30, 250, seed=5000, rhythm="sinus", heart_rate_bpm=70).signal
    wander = 0.5 * np.sin(np.arange(len(clean)) / 200)
    return clean + wander + np.random.default_rng(0).normal(0, 0.08, len(clean))
