"""What the general ECG presets do to hearts and noises that they have not seen."""

import numpy as np
import pytest

import denoisezoo as dz
from denoisezoo.classical.filters import zero_phase_butterworth
from denoisezoo.datasets.simulators.ecg import RHYTHMS
from denoisezoo.scoring import snr_db

both = pytest.mark.parametrize("preset", ["ecg", "ecg_live"])
every_ecg_preset = pytest.mark.parametrize(
    "preset", [n for n, card in dz.presets().items() if card.kind == "ecg"]
)


def heart(rate=250, rhythm="sinus", bpm=70, seed=9000):
    lead = dz.datasets.simulate_ecg(40, rate, seed, rhythm, bpm).signal
    return zero_phase_butterworth(lead, rate, low_hz=0.5)


def white(signal, snr):
    return np.random.default_rng(1).normal(0, signal.std() * 10 ** (-snr / 20), signal.shape)


def wander(signal, rate):
    return 2 * signal.std() * np.sin(2 * np.pi * 0.2 * np.arange(len(signal)) / rate)


@both
@pytest.mark.parametrize("rate", [100, 128, 250, 360, 511.422, 2000])
@pytest.mark.parametrize("polarity", [1, -1])
def test_wander_and_white_noise_go_at_any_rate_and_polarity(preset, rate, polarity):
    lead = polarity * heart(rate)
    assert snr_db(lead, dz.denoise(lead + wander(lead, rate) + white(lead, 6), preset, rate)) > 9


@both
@pytest.mark.parametrize("mains", [50, 50.1, 59.9, 60])
@pytest.mark.parametrize("rate", [250, 500])
def test_hum_larger_than_the_signal_goes(preset, mains, rate):
    lead = heart(rate)
    hum = 3 * lead.std() * np.sin(2 * np.pi * mains * np.arange(len(lead)) / rate)
    assert snr_db(lead, dz.denoise(lead + hum, preset, rate)) > {"ecg": 22, "ecg_live": 15}[preset]


@pytest.mark.parametrize(("rhythm", "bpm"), [*((r, None) for r in RHYTHMS), ("sinus", 30), ("sinus", 220)])
def test_an_abnormal_rhythm_is_kept_as_it_is(rhythm, bpm):
    raw, lead = dz.datasets.simulate_ecg(40, 250, 9000, rhythm, bpm).signal, heart(rhythm=rhythm, bpm=bpm)
    inner = slice(750, -750)  # the reference's own filter rings at the ends
    assert snr_db(lead[inner], dz.denoise(raw, "ecg", 250)[inner]) > 30
    assert snr_db(lead[inner], dz.denoise(raw + white(lead, 6), "ecg", 250)[inner]) > 13


@both
def test_a_ventricular_beat_is_not_redrawn_as_a_normal_one(preset):
    simulated = dz.datasets.simulate_ecg(40, 250, 9000, "ectopic", 70)
    lead = heart(rhythm="ectopic")
    result = dz.denoise(lead + white(lead, 3), preset, 250)
    beats = simulated.beats[(simulated.symbols == "V") & (simulated.beats > 500) & (simulated.beats < 9500)]
    assert len(beats)
    for beat in beats:
        assert snr_db(lead[beat - 25 : beat + 75], result[beat - 25 : beat + 75]) > 8


@both
def test_no_beat_is_invented_in_a_pause(preset):
    lead = heart()
    height = np.ptp(lead)
    lead[4000:5500] = 0
    result = dz.denoise(lead + white(lead, 3), preset, 250)
    assert np.ptp(result[4150:5350]) < 0.2 * height


@both
def test_noise_alone_does_not_come_back_as_beats(preset):
    noise = np.random.default_rng(2).normal(size=15_000)
    assert np.abs(dz.denoise(noise, preset, 250)[250:]).max() < 1.5


@every_ecg_preset
@pytest.mark.parametrize("rate", [250, 360])
def test_counts_on_a_large_offset_give_the_same_trace(preset, rate, noisy_ecg):
    counts = np.round(np.c_[noisy_ecg, noisy_ecg[::-1]] * 2000).astype(np.int64)
    for offset in (2048, 2**23, 10**12):
        assert snr_db(dz.denoise(counts, preset, rate), dz.denoise(counts + offset, preset, rate)) > 55


@every_ecg_preset
def test_a_flat_line_comes_back_as_zero(preset):
    assert np.abs(dz.denoise(np.full((3000, 2), 512), preset, 360)).max() < 1e-9


@both
def test_leads_are_cleaned_apart(preset, noisy_ecg):
    leads = np.stack([noisy_ecg, -1000 * noisy_ecg[::-1]], axis=1)
    np.testing.assert_array_equal(dz.denoise(leads, preset, 250)[:, 1], dz.denoise(leads[:, 1], preset, 250))


def test_the_presets_keep_within_their_compute():
    assert dz.presets()["ecg"].multiply_adds_per_sample <= 21_500
    assert dz.presets()["ecg_live"].multiply_adds_per_sample <= 3000


@both
def test_beats_with_nothing_but_their_own_tails_between_them_stay(preset):
    lead = np.exp(-0.5 * ((np.arange(10_000) % 400 - 200) / 3) ** 2)
    assert np.ptp(dz.denoise(lead, preset, 250)[2000:-2000]) == pytest.approx(1, abs=0.1)
