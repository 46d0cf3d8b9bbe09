from denoisezoo.cli.printing import print_scores


def test_scores_are_printed_by_topic_with_only_the_methods_that_have_figures(capsys):
    shared = {"qt_snr_db": 10.0, "dissociated_p_kept": 0.5, "wrists_snr_db": 6.0, "arrhythmia_snr_db": 9.0}
    print_scores({"ecg": shared | {"wrists_error_rank_correlation": 0.7}, "band-pass": shared})
    tables = [[line.split() for line in text.splitlines()] for text in capsys.readouterr().out.split("\n\n")]
    assert [table[0][0] for table in tables] == ["Added", "Faithfulness", "Wrists", "Error"]
    assert tables[0][1:] == [["qt_snr_db", "10", "10"], ["arrhythmia_snr_db", "9", "9"]]
    assert tables[3] == [["Error", "bars", "ecg"], ["wrists_error_rank_correlation", "0.7"]]
