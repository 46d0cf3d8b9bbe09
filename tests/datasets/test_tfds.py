import pytest
import tensorflow_datasets as tfds

import denoisezoo as dz


@pytest.fixture
def no_cloud(monkeypatch):
    def refuse(*path):
        pytest.fail(f"TFDS asked its cloud storage for {path}")

    monkeypatch.setattr("tensorflow_datasets.core.utils.gcs_utils.gcs_path", refuse)


def test_tfds_knows_every_builder_by_name_with_its_licence_and_citation(no_cloud, tmp_path):
    names = dz.datasets.register()
    assert {"ecg_id", "euroc", "polynomial_phase", "qt_beats", "tum_vi"} < set(names)
    for name in names:
        info = tfds.builder(name, data_dir=tmp_path).info
        assert info.description and info.citation and info.redistribution_info.license


def test_tfds_loads_a_dataset_without_the_network(no_cloud, tmp_path, monkeypatch):
    monkeypatch.setattr(dz.datasets.PolynomialPhase, "SIZES", {"test": 10})
    dz.datasets.register()
    examples = tfds.load("polynomial_phase/order3", split="test", data_dir=tmp_path, as_supervised=True)
    assert [noisy.shape for noisy, _ in examples] == [(128,)] * 10


def test_tfds_loads_an_archive_from_its_source(no_cloud, shared_data, tmp_path):
    dz.datasets.register()
    noise = tfds.load("noise_stress", split="test", data_dir=tmp_path, builder_kwargs={"source": shared_data})
    assert sorted(example["record"].numpy() for example in noise) == [b"bw", b"em", b"ma"]
