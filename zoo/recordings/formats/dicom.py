"""DICOM waveforms, such as a 12-lead ECG. Read only."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.waveforms import multiplex_array

from ...errors import InputError
from ...units import known_unit
from .. import names
from ..source import Column, SourceFile, cut_short

NAME = "a DICOM waveform"


def _code(channel: Any, sequence: str, field: str) -> str:
    return names.plain(str((channel.get(sequence) or [{}])[0].get(field) or ""))


def _columns(path: Path, dataset: Any, index: int) -> Iterator[Column]:
    group = dataset.WaveformSequence[index]
    held = 8 * len(group.WaveformData) // (group.WaveformBitsAllocated * group.NumberOfWaveformChannels)
    if held < group.NumberOfWaveformSamples:
        raise cut_short(path, group.NumberOfWaveformSamples, held)
    counts = multiplex_array(dataset, index, as_raw=True)
    padding = np.frombuffer(group.get("WaveformPaddingValue") or b"", counts.dtype)[:1]
    is_missing = np.isin(counts, padding)
    if dataset.original_encoding[1] is False:  # big-endian, which pydicom leaves as it is
        counts = counts.byteswap()
    for number, channel in enumerate(group.ChannelDefinitionSequence):
        # pydicom's own scaling fails where one of these is present and empty.
        gain = float(channel.get("ChannelSensitivity") or 1) * float(
            channel.get("ChannelSensitivityCorrectionFactor") or 1
        )
        values = counts[:, number] * gain + float(channel.get("ChannelBaseline") or 0)
        values[is_missing[:, number]] = np.nan
        name = _code(channel, "ChannelSourceSequence", "CodeMeaning") or names.plain(
            channel.get("ChannelLabel") or ""
        )
        unit = (
            _code(channel, "ChannelSensitivityUnitsSequence", "CodeValue").replace("[", "").replace("]", "")
        )
        rate = float(group.SamplingFrequency)
        yield Column(
            name or f"channel {number + 1}",
            partial(np.asarray, values),
            known_unit(unit) or unit or None,
            rate,
        )


def load(path: Path) -> SourceFile:
    with warnings.catch_warnings(action="ignore"):  # about odd values, which they quote
        dataset = pydicom.dcmread(path, force=True)  # older files have no preamble
        if not dataset.get("WaveformSequence"):
            if "SOPClassUID" not in dataset:
                raise ValueError("not DICOM")
            raise InputError(
                f"{path} holds no waveform, perhaps only a picture of one. Export the ECG as a waveform."
            )
        seconds = [g.NumberOfWaveformSamples / float(g.SamplingFrequency) for g in dataset.WaveformSequence]
        # Much shorter groups are such things as the median beat.
        groups = [index for index, duration in enumerate(seconds) if duration >= max(seconds) / 2]
        return SourceFile(
            path, [column for index in groups for column in _columns(path, dataset, index)], None
        )
