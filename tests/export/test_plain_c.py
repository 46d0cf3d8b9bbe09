"""The plain C export computes what `denoise` does, builds anywhere, and fits a Cortex-M4."""

import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from cortex_m4 import PACKAGES, emulate, has_tools
from hypothesis import given
from hypothesis import strategies as st

import denoisezoo as dz
from denoisezoo.catalogue import find_preset
from denoisezoo.datasets.example_signals import example_signal
from denoisezoo.export import check
from denoisezoo.export.firmware.host import HostProgram
from denoisezoo.runtime.stateful import run_whole
from denoisezoo.scoring import snr_db

if not (shutil.which("cc") and shutil.which("c++")):
    pytest.skip("needs a C and a C++ compiler", allow_module_level=True)

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASED = FIXTURES / "release_0_1"
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror", "-Wshadow", "-Wconversion", "-Wdouble-promotion")
SANITISED = (
    "cc",
    "-std=c99",
    *STRICT,
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover",
)
ECG, GYRO = ("ecg_live", "int8"), ("gyro_live", "float32")
LEAST_DB = {"float32": 60, "int8": 30}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return cache(
        lambda preset, precision: dz.export.plain_c(
            preset, tmp_path_factory.mktemp("c") / "denoiser.c", precision
        )
    )


@pytest.fixture(scope="module")
def built(exported, tmp_path_factory):
    """Gives a function that cleans one channel with an export, compiled for this computer."""

    @cache
    def build(preset, precision, compiler=SANITISED):
        card, folder = find_preset(preset).card, tmp_path_factory.mktemp("host") / "build"
        program = HostProgram(compiler, exported(preset, precision).path, "denoiser", folder)
        return lambda x: run_whole(program, card.frame, card.lookahead, np.float32(x)[:, None])[:, 0]

    return build


def signal_for(preset, seconds=20):
    card = find_preset(preset).card
    noisy = example_signal(card.kind, round(seconds * card.sample_rate), card.sample_rate, seed=7)[0]
    return noisy.reshape(len(noisy), -1)[:, 0], card


@pytest.mark.parametrize(
    ("preset", "precision"),
    [ECG, GYRO, ("ecg_live", "float32"), ("gyro_live", "int8"), (RELEASED / "gyro_live", "float32")],
)
def test_it_agrees_with_denoise_without_a_warning_or_a_sanitiser_s_report(preset, precision, built, exported):
    noisy, card = signal_for(preset)
    expected = dz.denoise(noisy, preset, card.sample_rate)
    assert snr_db(expected, built(preset, precision)(noisy)) >= LEAST_DB[precision]
    source = exported(preset, precision).path
    subprocess.run(["c++", "-x", "c++", "-std=c++11", *STRICT, "-fsyntax-only", source], check=True)
    assert set(re.findall("#include <(.*)>", source.read_text())) == {"math.h", "stdint.h", "string.h"}
    assert ("const int8_t weights_" in source.read_text()) == (precision == "int8")


def test_raw_counts_on_a_large_offset_lose_no_precision(built):
    counts = np.round(4_000_000 + 300 * signal_for("ecg_live")[0])
    assert snr_db(dz.denoise(counts, "ecg_live", 250), built("ecg_live", "float32")(counts)) >= 80


@pytest.mark.parametrize("compiler", [SANITISED, ("cc", "-ffast-math")], ids=["sanitised", "fast-math"])
@pytest.mark.parametrize(("preset", "precision"), [ECG, GYRO])
def test_a_gap_is_held_as_a_stream_holds_it(preset, precision, compiler, built):
    noisy, card = signal_for(preset)
    noisy[[500, 901]], noisy[1500:1600] = (np.inf, -np.inf), np.nan
    stream = dz.stream(preset, card.sample_rate)
    expected, got = np.r_[stream.push(noisy), stream.flush()], built(preset, precision, compiler)(noisy)
    assert np.isfinite(got).all()
    assert snr_db(expected[np.isfinite(noisy)], got[np.isfinite(noisy)]) >= LEAST_DB[precision]


@pytest.mark.parametrize(("preset", "precision"), [ECG, GYRO, (RELEASED / "ecg_live", "float32")])
def test_a_bad_sample_is_forgotten(preset, precision, built):
    (noisy, card), clean = signal_for(preset), built(preset, precision)
    expected, later = clean(noisy), slice(round(13 * card.sample_rate), None)

    @given(
        st.sampled_from([np.nan, np.inf, 8388607, -8388608, 1e14, 1e30, -3e38]),
        st.sampled_from([0, 1, 5, 31, 32, 700]),
        st.sampled_from([1, 100]),
    )
    def check_glitch(value, start, length):
        spoilt = noisy.copy()
        spoilt[start : start + length] = value
        got = clean(spoilt)
        assert np.isfinite(got).all()
        assert snr_db(expected[later], got[later]) >= 50

    check_glitch()


@pytest.mark.parametrize(("preset", "precision"), [ECG, GYRO])
@pytest.mark.parametrize("level", [0, 512, np.nan])
def test_a_flat_or_missing_signal_stays_flat(preset, precision, level, built):
    assert np.ptp(built(preset, precision)(np.full(2000, level))) < 1e-6


@pytest.mark.skipif(not has_tools(), reason=f"needs {PACKAGES}")
@pytest.mark.parametrize(
    ("preset", "precision", "instructions", "flash", "ram"),
    [(*ECG, 8500, 80_000, 20_000), (*GYRO, 9000, 36_000, 6000)],
)
def test_it_fits_a_cortex_m4(preset, precision, instructions, flash, ram, exported, built):
    noisy, card = signal_for(preset, seconds=4)
    noisy[300] = np.nan
    run = emulate(exported(preset, precision).path, noisy, card.frame)
    assert card.multiply_adds_per_sample / 2 < run.instructions_per_sample <= instructions
    assert run.flash_bytes <= flash and run.ram_bytes <= ram
    got = run.clean[card.lookahead :]
    assert snr_db(built(preset, precision)(noisy)[: len(got)], got) >= 60


def test_int8_loses_at_most_0_3_db_on_part_of_the_stress_protocol(built, workspace):
    from denoisezoo.recipes.protocols.ecg_stress import stress_set

    data, in_c = stress_set("qt", "validation", workspace), built(*ECG, ("cc",))
    some = slice(None, None, data.reference.shape[1] // 6 + 1)
    data = replace(data, reference=data.reference[:, some], noises={"mix": data.noises["mix"][:, some]})
    in_float = data.snr_by_noise(lambda cuts, rate: dz.denoise(cuts, "ecg_live", rate))
    in_int8 = data.snr_by_noise(lambda cuts, _: np.apply_along_axis(in_c, 0, cuts))
    assert in_int8["mix"] >= in_float["mix"] - 0.3


@pytest.mark.parametrize(("preset", "precision", "per_count"), [(*ECG, 1), (*GYRO, np.radians(1 / 16.4))])
def test_the_sketch_prints_the_clean_signal(preset, precision, per_count, exported, tmp_path):
    source, (noisy, card) = exported(preset, precision).path, signal_for(preset, seconds=4)
    counts = np.round(512 + 200 * noisy if card.kind == "ecg" else np.outer(noisy, [500, -300, 100]))
    shutil.copy(FIXTURES / "arduino_stub.h", tmp_path / "Wire.h")
    sketch = source.with_name(f"{source.parent.name}.ino")
    (tmp_path / "main.cc").write_text(f'#include <Wire.h>\n#include "{sketch}"\n')
    build = ["c++", "-Wall", "-Werror", "-I.", "main.cc", source]
    subprocess.run(build, cwd=tmp_path, check=True)
    readings = " ".join(map(str, counts.astype(int).flat))
    printed = subprocess.check_output(tmp_path / "a.out", input=readings, text=True).splitlines()
    got = np.loadtxt(printed, delimiter=",")[card.lookahead + card.frame - 1 :]
    assert len(printed) == len(counts)
    assert np.all(snr_db(dz.denoise(counts * per_count, preset, card.sample_rate)[: len(got)], got) >= 30)


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")
def test_cmake_links_two_denoisers_into_a_program(cli, tmp_path):
    for preset, precision in (ECG, GYRO):
        result = cli(
            "export", preset, "--to", "plain-c", "-o", tmp_path / "denoisers", "--precision", precision
        )
        assert re.search(r"agreement with Keras: \d", result.out)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_subdirectory(denoisers)\n"
        "add_executable(app main.c)\ntarget_link_libraries(app PRIVATE ecg_live gyro_live)\n"
    )
    (tmp_path / "main.c").write_text(
        '#include <math.h>\n#include "ecg_live.h"\n#include "gyro_live.h"\n'
        "int main(void) { ecg_live_state a; gyro_live_state b; float x[32] = {1, NAN}, y[32];\n"
        "ecg_live_init(&a); gyro_live_init(&b);\n"
        "return ecg_live_step(&a, x, y) + gyro_live_step(&b, x, y); }\n"
    )
    for arguments in (["-S", ".", "-B", "build"], ["--build", "build"]):
        subprocess.run(["cmake", *arguments], cwd=tmp_path, check=True)
    assert subprocess.run(tmp_path / "build/app").returncode == 2  # each counts the NaN


def test_without_a_compiler_it_says_so_and_leaves_the_user_s_project_alone(exported, tmp_path, monkeypatch):
    checked = exported(*GYRO)
    for name in ("CMakeLists.txt", "mine.ino", "denoiser.c"):
        (tmp_path / name).write_text("mine")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    with pytest.raises(dz.InputError, match="exists"):
        dz.export.plain_c("gyro_live", tmp_path / "denoiser.c")
    report = dz.export.plain_c("gyro_live", tmp_path / "denoiser.c", overwrite=True)
    assert report.agreement_db is None and "not checked" in str(report) and "no C compiler" in str(report)
    assert report.path.read_text() == checked.path.read_text()
    assert {f.name for f in tmp_path.iterdir() if f.read_text() == "mine"} == {"CMakeLists.txt", "mine.ino"}
    assert len(list(tmp_path.iterdir())) == 4


def test_a_failed_comparison_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "run", lambda exported, graph, noisy: noisy)
    with pytest.raises(dz.InputError, match="agrees with Keras to"):
        dz.export.plain_c("gyro_live", tmp_path / "new")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ecg"], "ecg_live and gyro_live"),
        (["ecg_live", "--precision", "float16"], "float32 or int8"),
        (["ecg_live", "--offline"], "leave out --offline"),
        (["ecg_live", "--samples", "64"], "tflite and --to c only"),
    ],
)
def test_what_it_cannot_do_is_refused_with_the_way_out(arguments, cause, cli, tmp_path):
    result = cli("export", *arguments, "--to", "plain-c", "-o", tmp_path)
    assert result.code and cause in " ".join(result.err.split())
    assert not list(tmp_path.iterdir())
