"""Standard input with several fields a line. tests/runtime/test_streams.py has those with one."""

import numpy as np
import pytest

import denoisezoo as dz

LIVE = ("denoise", "-", "--preset", "ecg_live", "--rate", 250)


@pytest.mark.parametrize(
    ("separator", "columns"), [(",", "2,4"), (";", "ii, V5"), ("\t", "4,II"), (" ", "2,4")]
)
def test_the_chosen_fields_are_cleaned_and_the_rest_keep_their_line(cli, noisy_ecg, separator, columns):
    leads = noisy_ecg[:800].reshape(2, -1).T.round(4)
    leads[200, 1] = np.nan
    rows = [["time", "II", "code", "V5"]]
    rows += [
        [f"12:00:{n / 250:06.3f}", str(a), "007", str(b).replace("nan", "!")]
        for n, (a, b) in enumerate(leads)
    ]
    result = cli(*LIVE, "--columns", columns, stdin="\n".join(map(separator.join, rows)))
    header, *lines = (line.split(separator) for line in result.out.splitlines())
    assert header == rows[0] and [line[::2] for line in lines] == [row[::2] for row in rows[1:]]
    clean = np.array([line[1::2] for line in lines], float)
    np.testing.assert_allclose(clean, dz.denoise(leads, "ecg_live", 250), atol=1e-4)


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("0,1,2\n", "2,4", "has 3 fields a line, and not 2,4"),
        ("t,a\n0,1\n", "b", "and not b"),
        ("0,1\n", "0", "and not 0"),
        ("0,1\n", "2,2", "and not 2,2"),
        ("0,1,2\n1,2\n", "2", "Sample 2 of standard input has 2 fields"),
        ("0,004;1,25\n", "2", "decimal commas"),
        ("0,1,2\n", None, "--columns 2,3"),
    ],
)
def test_fields_that_are_not_there_or_not_clear_are_refused(cli, text, columns, message):
    result = cli(*LIVE, *(["--columns", columns] if columns else []), stdin=text)
    assert result.code == 1 and message in result.err


def test_standard_input_needs_no_preset_for_an_ecg(cli, noisy_ecg):
    text = "".join(f"{sample:.4f}\n" for sample in noisy_ecg[:500])
    result = cli("denoise", "-", "--rate", 250, stdin=text)
    assert result.code == 0 and result.out == cli(*LIVE, stdin=text).out


@pytest.mark.parametrize("separator", ",;")
def test_fields_that_are_mostly_empty_keep_their_place(cli, noisy_ecg, separator):
    rows = [["time", "ecg", "hr", "rr"]]
    rows += [[str(n), f"{noisy_ecg[n]:.4f}", "72" * (n == 50), "830" * (n in (50, 90))] for n in range(200)]
    result = cli(*LIVE, "--columns", "ecg", stdin="\n".join(map(separator.join, rows)))
    assert [line.split(separator)[2:] for line in result.out.splitlines()] == [row[2:] for row in rows]
