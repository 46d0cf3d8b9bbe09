"""What the `chirp` preset promises. The signals come from SciPy, not from its own simulator."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal as sg

import denoisezoo as dz
from denoisezoo.catalogue import find_preset
from denoisezoo.classical.thresholding import garrote
from denoisezoo.plotting import before_after_figure
from denoisezoo.plotting.before_after import spectrogram
from denoisezoo.runtime.graph import preset_graph
from denoisezoo.scoring import snr_db

real_and_complex = pytest.mark.parametrize("is_real", [True, False], ids=["real", "complex"])


def clean(signal):
    return dz.denoise(signal, "chirp", sample_rate=1)


def sweep(samples, start, stop, method="linear", is_real=True):
    return sg.chirp(np.arange(samples), start, samples, stop, method, phi=40, complex=not is_real)


def crossing(samples, is_real=True):
    laws = [(0.05, 0.4, "linear"), (0.45, 0.1, "quadratic"), (0.03, 0.3, "logarithmic")]
    return sum(sweep(samples, *law, is_real) for law in laws) * sg.windows.tukey(samples, 0.2)


def noise(samples, kind="white", is_real=True, seed=0):
    values = np.random.default_rng(seed).normal(size=2 * (samples + 500)).view(complex)
    if kind == "coloured":
        values = sg.lfilter([1], [1, -0.9], values)
    if kind == "band-limited":
        values = sg.sosfilt(sg.butter(8, [0.06, 0.7], "bandpass", output="sos"), values)
    values = (values.real if is_real else values)[500:]
    return values / values.std()


def gain_db(truth, level_db, kind="white"):
    noisy = truth + noise(len(truth), kind, np.isrealobj(truth)) * truth.std() * 10 ** (-level_db / 20)
    return snr_db(truth, clean(noisy)) - snr_db(truth, noisy)


@real_and_complex
@pytest.mark.parametrize("kind", ["white", "coloured", "band-limited"])
@pytest.mark.parametrize("level_db", [-10, 0, 10, 30])
def test_crossing_chirps_gain_in_every_noise(is_real, kind, level_db):
    assert gain_db(crossing(2000, is_real), level_db, kind) > (5 if level_db < 30 else 3)


@real_and_complex
def test_eight_components_come_out_with_half_the_garrotes_error(is_real):
    truth = sum(sweep(2048, start, start + 0.1, is_real=is_real) for start in np.linspace(0.03, 0.36, 8))
    noisy = truth + noise(2048, is_real=is_real) * truth.std()
    assert snr_db(truth, clean(noisy)) > max(snr_db(truth, garrote(noisy, t)) for t in (1, 1.5)) + 3


@pytest.mark.parametrize(
    ("start", "stop", "is_real"),
    [(0.002, 0.03, True), (0.47, 0.498, True), (-0.1, 0.1, False), (0.4, 0.6, False)],
)
def test_chirps_at_zero_and_at_the_nyquist_frequency_gain_too(start, stop, is_real):
    assert gain_db(sweep(1500, start, stop, is_real=is_real), 0) > 10


@pytest.mark.parametrize("first_column", [0, 2], ids=["Hanford", "Livingston"])
def test_gw150914_gains_3_db(first_column):
    table = np.loadtxt(Path(__file__).parents[2] / "benchmarks/gw150914.csv", delimiter=",") * 1e-21
    observed, waveform = table[::2, first_column : first_column + 2].T
    assert snr_db(waveform, clean(observed)) > snr_db(waveform, observed) + 3


@real_and_complex
@pytest.mark.parametrize("samples", [16, 64, 200, 1000, 20_000])
def test_a_clean_signal_passes_at_30_db(is_real, samples):
    for truth in (sweep(samples, 0.4, 0.05, "hyperbolic", is_real), crossing(samples, is_real)):
        assert snr_db(truth, clean(truth)) > 30


@pytest.mark.parametrize("background", ["its own tails", "silence", "rounding errors"])
def test_a_clean_pulse_passes_in_any_background(background):
    time = np.arange(-3000, 3000)
    pulse = np.exp(-((time / 80) ** 2)) * np.cos(0.9 * time + 0.002 * time**2)
    if background != "its own tails":
        pulse[np.abs(pulse) < 1e-9] = 0
        pulse += 1e-18 * noise(len(time)) * (background == "rounding errors")
    assert snr_db(pulse, clean(pulse)) > 30


@real_and_complex
@pytest.mark.parametrize("kind", ["white", "coloured", "band-limited"])
def test_noise_alone_does_not_come_back_with_a_chirp(is_real, kind):
    alone = noise(8000, kind, is_real)
    left = clean(alone)
    assert np.mean(np.abs(left) ** 2) < 0.02
    assert spectrogram(left).max() < spectrogram(alone).max() - 3


@real_and_complex
@pytest.mark.parametrize("spreads", [3, 50, 1e4, 1e9])
def test_an_offset_comes_back_and_does_no_harm(is_real, spreads):
    truth = crossing(3000, is_real)
    noisy, offset = truth + noise(3000, is_real=is_real), spreads * (2 if is_real else 2 - 1j)
    assert snr_db(truth, clean(noisy + offset) - offset) > snr_db(truth, clean(noisy)) - 0.5


def test_unsigned_counts_with_a_gap_come_back_as_real_numbers():
    truth = 2048 + 100 * crossing(3000)
    counts = np.ma.masked_array(np.round(truth + 100 * noise(3000)).astype(np.uint16))
    counts[1000:1200] = np.ma.masked
    result, known = clean(counts), ~counts.mask
    assert result.dtype == np.float64 and np.isnan(result[~known]).all()
    assert np.std((result - truth)[known]) < 45 and abs(np.mean((result - truth)[known])) < 5


def test_real_columns_are_cleaned_apart():
    columns = np.c_[crossing(700) + noise(700), sweep(700, 0.1, 0.2) + noise(700, seed=1)]
    np.testing.assert_array_equal(clean(columns), np.stack([clean(column) for column in columns.T], axis=1))


def test_the_model_keeps_q_at_zero_and_pairs_feeds_it_real_signals():
    truth = crossing(600)
    noisy = truth + noise(600)
    fed, target = next(iter(dz.datasets.pairs(noisy, truth, "chirp", sample_rate=1)))
    result = np.asarray(dz.load("chirp")(fed))
    assert not result[..., 1].any()
    assert snr_db(target.numpy(), result) > snr_db(target.numpy(), fed.numpy()) + 4


def test_real_and_complex_signals_share_a_batch_and_come_out_as_they_do_alone():
    signals = [crossing(700, is_real) + noise(700, is_real=is_real) for is_real in (True, False, True)]
    batch = np.stack([np.c_[x.real, x.imag] for x in signals], dtype=np.float32)
    together = preset_graph(find_preset("chirp")).run({"noisy": batch})["clean"]
    np.testing.assert_allclose(together @ [1, 1j], [clean(x) for x in signals], atol=1e-4)


@pytest.mark.parametrize("suffix", [".wav", ".csv", ".npy"])
def test_a_real_file_is_cleaned_and_drawn(cli, tmp_path, suffix):
    truth = 0.1 * crossing(2000)
    noisy, source, target = truth + 0.1 * noise(2000), tmp_path / f"in{suffix}", tmp_path / f"out{suffix}"
    if suffix == ".wav":
        soundfile.write(source, noisy, 250_000)
    elif suffix == ".csv":
        np.savetxt(
            source, np.c_[np.arange(2000) / 4096, noisy], delimiter=",", header="time,strain", comments=""
        )
    else:
        np.save(source, noisy)
    options = ["--rate", 1000] * (suffix == ".npy") + ["--plot", tmp_path / "a.png"] * (suffix == ".wav")
    result = cli("denoise", source, "--preset", "chirp", "-o", target, *options)
    assert result.code == 0, result.err
    assert snr_db(truth, dz.read(target, "chirp").signal[:, 0]) > snr_db(truth, noisy) + 6
    assert (tmp_path / "a.png").exists() == (suffix == ".wav")


def test_a_real_chirp_is_drawn_as_spectrograms_without_its_offset():
    tone = 2048 + np.cos(2 * np.pi * 0.2 * np.arange(500))
    image = before_after_figure(tone, tone, 1000, kind="chirp").axes[1].images[0]
    assert image.get_extent()[2:] == [0, 500]
    rows = image.get_array().mean(axis=1)
    assert rows.argmax() / len(rows) * 500 == pytest.approx(200, abs=3)


def test_a_short_call_shows_in_the_spectrogram_of_a_long_recording():
    recording = 1e-3 * noise(1_000_000)
    recording[500_300:500_400] += sweep(100, 0.3, 0.2)
    image = spectrogram(recording)
    assert image.shape[1] < 2500 and image.max() > np.median(image) + 40


@real_and_complex
def test_clean_components_that_crowd_a_narrow_band_are_not_taken_for_noise(is_real):
    for seed in range(3_000_000, 3_000_024):
        truth = dz.datasets.simulate_chirps(
            1024, seed, is_real=is_real, components=5 + seed % 4, noise="band-limited"
        ).clean
        assert snr_db(truth, clean(truth)) > 25
