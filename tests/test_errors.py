import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import denoisezoo as dz


class ErrorWithItsOwnArguments(dz.InputError):
    def __init__(self, cause, advice):
        super().__init__(f"{cause} {advice}")
        self.cause = cause


def test_an_error_pickles_whatever_its_constructor_takes():
    copy = pickle.loads(pickle.dumps(ErrorWithItsOwnArguments("No.", "Retry.")))
    assert (type(copy), str(copy), copy.cause) == (ErrorWithItsOwnArguments, "No. Retry.", "No.")


def test_a_message_names_the_argument_as_its_reader_types_it(cli, tmp_path):
    files = [tmp_path / "a.npy", tmp_path / "b.npy"]
    for file in files:
        np.save(file, np.sin(np.arange(500) / 9))
    assert "--rate 250" in cli("denoise", files[0], "-o", tmp_path / "clean.npy").err
    assert cli("denoise", *files, "-o", tmp_path / "clean").err.count("--rate 250") == 2  # from workers
    with pytest.raises(dz.InputError, match="sample_rate=250"):
        dz.read(files[0]).denoise("ecg")


def test_the_library_names_no_flags():
    root = Path(__file__).parents[1]
    files = [file for folder in ("zoo", "datasets", "export") for file in (root / folder).rglob("*.py")]
    assert files and not [file for file in files if re.search(r'"[^"\n]*--[a-z{]', file.read_text())]
