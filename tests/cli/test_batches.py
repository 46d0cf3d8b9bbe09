"""A folder run survives signals, dead workers and odd names, and a rerun finishes it."""

import errno
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest

import denoisezoo as dz
from denoisezoo.cli import cleaning

COMMAND = [sys.executable, "-c", "from denoisezoo.cli.main import main; main()"]
RUN = ["denoise", "in", "-o", "out", "--rate", "250", "--workers", "1"]
needs_signals = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@pytest.fixture
def study(tmp_path, monkeypatch, noisy_ecg):
    monkeypatch.chdir(tmp_path)
    for name in ("a.csv", "b.npy", "c.npy"):
        dz.write(f"in/{name}", noisy_ecg[:1000], sample_rate=250)
    return tmp_path


def contents(folder):
    return {p.name: (p.read_bytes(), p.stat().st_mtime_ns) for p in sorted(folder.glob("[!.]*"))}


@contextmanager
def started(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell starts background jobs with Ctrl-C ignored, which the command would inherit.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with psutil.Popen([*COMMAND, *arguments], text=True, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def first_worker(process):
    for _ in range(6000):
        for child in process.children():
            if "--multiprocessing-fork" in child.cmdline():
                return child
        time.sleep(0.005)
    raise TimeoutError


@needs_signals
@pytest.mark.parametrize(("send", "number"), [("kill", signal.SIGTERM), ("killpg", signal.SIGINT)])
def test_a_stopped_run_leaves_no_worker_and_no_scratch_folder(study, noisy_ecg, send, number):
    np.save("in/b.npy", np.tile(noisy_ecg, 480).astype(np.float32))
    with started(*RUN, "--plot", "plots") as process:
        worker = first_worker(process)
        assert "a.csv" in process.stdout.readline()
        while not list(study.glob("out/.partial-*")):
            time.sleep(0.005)
        getattr(os, send)(process.pid, number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == 128 + number and not worker.is_running()
    assert list(contents(study / "out")) == ["a.csv"] and not list(study.rglob(".partial-*"))


@needs_signals
def test_a_killed_worker_fails_its_own_file_and_a_rerun_finishes_it(study, cli):
    with started(*RUN) as process:
        first_worker(process).kill()
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and "a.csv: Its worker was killed" in errors and "1 of 3" in errors
    done = contents(study / "out")
    assert list(done) == ["b.npy", "c.npy"] and not list(study.rglob(".partial-*"))
    rerun = cli(*RUN)
    assert (rerun.code, rerun.err, rerun.out.count("Wrote")) == (0, "", 1) and "options: 2" in rerun.out
    assert contents(study / "out") == done | {"a.csv": contents(study / "out")["a.csv"]}


def test_a_stale_or_foreign_output_is_reported_and_kept(study, cli, noisy_ecg):
    dz.write("in/d.hea", noisy_ecg[:1000], sample_rate=250)
    assert cli(*RUN).code == 0
    (study / "out/a.csv").write_text("my notes")
    np.save("in/b.npy", noisy_ecg[1000:2000])
    os.utime("in/c.npy", (0, 0))  # touched, but the same
    (study / "in/d.dat").write_bytes((study / "in/d.dat").read_bytes()[::-1])
    before, rerun = contents(study / "out"), cli(*RUN)
    assert rerun.code == 1 and contents(study / "out") == before
    assert [name for name in "abcd" if f"{os.sep}out{os.sep}{name}." in rerun.err] == list("abd")
    assert cli(*RUN, "--overwrite").code == 0 and contents(study / "out")["a.csv"][0] != b"my notes"


def test_other_options_do_not_count_as_done(study, cli):
    assert cli(*RUN).code == 0
    assert cli(*RUN, "--preset", "ecg_live").err.count("is not what this run gives") == 3


def test_a_rerun_in_place_cleans_nothing_twice(study, cli):
    in_place = ["denoise", "in", "-o", "in", *RUN[4:], "--overwrite"]
    assert cli(*in_place).out.count("Wrote") == 3
    cleaned = contents(study / "in")
    assert cli(*in_place).code == 0 and contents(study / "in") == cleaned


def test_a_name_that_the_console_cannot_show_stops_nothing(study):
    (study / "in/a.csv").rename(study / "in/a心電.csv")
    done = subprocess.run(
        [*COMMAND, *RUN], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert done.returncode == 0 and rb"a\u5fc3\u96fb.csv" in done.stdout and len(contents(study / "out")) == 3


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (MemoryError(), "not enough memory"),
        (RuntimeError("Failed to allocate tensors"), "not enough memory"),
        (OSError(errno.ENOSPC, "No space left on device"), "disk is full"),
    ],
)
def test_a_late_failure_gets_one_line_and_leaves_no_output(study, cli, monkeypatch, error, cause):
    def fail(*_):
        raise error

    monkeypatch.setattr(cleaning, "_plot", fail)
    result = cli("denoise", "in/a.csv", "-o", "a.csv", "--plot", "a.png")
    assert result.code == 1 and cause in result.err and result.err.count("\n") == 1
    assert [path.name for path in study.iterdir()] == ["in"]


def test_a_clash_within_one_folder_is_not_answered_with_that_folder(cli, tmp_path):
    (folder := tmp_path / "study").mkdir()
    for name in ("a.mat", "a.dcm"):
        (folder / name).touch()
    result = cli("denoise", folder, "-o", tmp_path / "cleaned")
    assert result.code == 1 and "both lead to" in result.err and "rename one" in result.err
