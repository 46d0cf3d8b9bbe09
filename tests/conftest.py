import gc
import io
import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import denoisezoo as dz
from denoisezoo.cli.main import main

os.environ["MPLBACKEND"] = "Agg"
# Tracing makes millions of objects, and collecting often would take much of the time.
gc.set_threshold(100_000)
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")
FOLDERS_BESIDE_ZOO = ("cli", "datasets", "export", "recipes")
SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def same_modules_on_every_worker():
    """Hypothesis draws constants from the loaded modules, which would depend on a worker's earlier tests."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        for package in (dz, *(import_module(f"denoisezoo.{name}") for name in FOLDERS_BESIDE_ZOO)):
            for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
                import_module(module.name)


def _shared(name):
    variable = f"DENOISEZOO_TEST_{name.upper()}"
    folder = Path(os.environ.get(variable, SHARED / name)).resolve()
    if not folder.is_dir():
        pytest.skip(f"needs ../shared/{name}, or another folder in {variable}")
    return folder


@pytest.fixture(scope="session")
def shared_data():
    return _shared("data")


@pytest.fixture(scope="session")
def shared_samples():
    return _shared("samples")


@pytest.fixture(scope="session")
def shared_more_samples():
    return _shared("more_samples")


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
