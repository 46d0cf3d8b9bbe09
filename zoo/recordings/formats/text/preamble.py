"""The rate, units, scales and column names stated above a table. Nothing else is taken from there."""

import re
from typing import NamedTuple

from ....units import RAD_PER_S, SECONDS, VOLTS, known_unit
from ...names import plain, unit_in_name
from .dialect import Dialect

_NUMBER = r"(\d++(?:[.,]\d++)?+(?:e[-+]?\d++)?+)"
_NO_OTHER_UNIT = r"(?! ?(?:dps|°|deg|g\b|bpm|baud|k?bps|bit|m?s(?:ec)?\b(?!/)))"
# After a key: perhaps a unit, then punctuation.
_TO_VALUE = r"[\s\"'_]*+(?:[(\[]?(?:in )?([km]?hz|hertz|sps|[mµun]?s(?:ec)?)[)\]]?)?[\s\"':=,;|\[]*+"
RATE_KEY = (
    r"(?:sampl\w*|update|output|data|acquisition|recording)[ _-]?(?:rate|freq\w*?)|\b(?:fs|odr|srate|sfreq)"
    r"|^\W*(?:rate|frequency)|(?:sampled|recorded) at|abtast\w+|messrate|chantillonnage|muestreo|amostragem"
    r"|campionamento|bemonstering\w+|samplings\w+|дискретизации|采样\w+|取樣\w+|サンプ\w+|샘플\w* ?\w*"
)
_RATE = re.compile(rf"(?:{RATE_KEY}){_TO_VALUE}{_NUMBER}{_NO_OTHER_UNIT}[\s\",;]*([km]?hz)?")
_SPELT_OUT = re.compile(rf"()(?<![\d.,]){_NUMBER} ?(hertz|hercios|герц|赫兹|ヘルツ)")  # in any language's key
_INTERVAL = re.compile(
    rf"(?:sampl\w*[ _]?(?:interval|period)|^\W*(?:interval|dt)){_TO_VALUE}{_NUMBER} ?(\w+)?"
)
_PER_SAMPLE = re.compile(rf"()(?<![\d.,]){_NUMBER} ?(\w+)/sample")
_NOT_THE_RATE = re.compile(r"filter|notch|mains|cut-?off|pass\b|band")
_SCALE_KEY = re.compile(r"\b([tga])scale\b", re.I)
SCALED_UNITS = {"t": "s", "g": "rad/s", "a": "g"}  # of Gyroflow's tscale, gscale and ascale
HERTZ = {"khz": 1e3, "mhz": 1e6}


def _hertz(text: str, scale: float, decimal: str) -> float:
    # No recording is at 1.000 Hz. "511,422" and "50.000" are fractions, and "44,100" depends on the file.
    is_grouped = re.fullmatch(r"[1-9][.,]\d00" + (r"|\d\d,\d\d0" if decimal == "." else ""), text)
    return float(re.sub("[.,]", "" if is_grouped and scale == 1 else ".", text)) * scale


def stated_rate(lines: list[str], decimal: str) -> float | None:
    """Returns the rate in Hz that the lines state, or None unless they agree on one."""
    rates = set()
    for line in (plain(line).lower() for line in lines):
        if _NOT_THE_RATE.search(line) and "sampl" not in line:
            continue
        for before, number, after in _RATE.findall(line) or _SPELT_OUT.findall(line):
            rates.add(_hertz(number, HERTZ.get(after or before, 1), decimal))
        for before, number, after in _INTERVAL.findall(line) + _PER_SAMPLE.findall(line):
            if seconds := float(number.replace(",", ".")) * SECONDS.get(known_unit(before or after) or "", 0):
                rates.add(float(f"{1 / seconds:.6g}"))
    rates.discard(0)
    return rates.pop() if len(rates) == 1 else None


def unit_in_line(line: str) -> str | None:
    """Finds a signal's unit in a line such as "Unit,µV" or "# values in rad/s", in any language."""
    parts = re.split(r"[,;:=|]| in ", plain(line.replace("\t", ",")).strip(',;" '))
    units = {known_unit(part.strip('" ')) for part in (parts if "unit" in line.lower() else parts[-1:])}
    units &= {*VOLTS, *RAD_PER_S}
    return units.pop() if len(units) == 1 else None


def stated_unit(lines: list[str]) -> str | None:
    units = set(filter(None, map(unit_in_line, lines)))
    return units.pop() if len(units) == 1 else None


def stated_scales(lines: list[str]) -> dict[str, float]:
    """Returns the size of one count, in `SCALED_UNITS`, by the first letter of the columns that it is for."""
    scales = {}
    for line in map(plain, lines):
        key, number = _SCALE_KEY.search(line), re.search(rf"(?i){_NUMBER}", line)
        if key and number and (scale := float(number[1].replace(",", "."))):
            scales[key[1].lower()] = scale
    return scales


class Listed(NamedTuple):
    name: str
    sensor: str = ""
    unit: str | None = None


def is_keyed(row: list[str]) -> bool:
    """Tells whether a line gives one fact for each column, after a key such as LabChart's "UnitName="."""
    return any(re.fullmatch(r"[^\W\d][\w ]*=", cell) for cell in row)


def _keyed_columns(lines: list[str], dialect: Dialect, width: int) -> list[Listed]:
    facts = {}
    for line in lines:
        row = (Dialect("\t") if "\t" in line else dialect).split_line(line)
        if key := next((cell for cell in row if is_keyed([cell])), None):
            # The key stands above the time, if there is a time.
            cells = ["" if cell == key else cell for cell in row]
            facts[re.sub(r"[\W_]", "", key.lower())] = ([""] * width + cells)[-width:]
    if "channeltitle" not in facts:
        return []
    units = facts.get("unitname", [""] * width)
    ranges = [cell.rpartition(" ")[2] for cell in facts.get("range", units)]
    return [
        Listed(name, "", known_unit(unit) if unit.strip("*") else known_unit(limit))
        for name, unit, limit in zip(facts["channeltitle"], units, ranges, strict=True)
    ]


def _counted_columns(lines: list[str], header: list[str]) -> list[Listed]:
    """Reads BIOPAC's list: "2 channels", then a line with each one's name and a line with its unit."""
    cells = [plain(line).strip(',;" ') for line in lines]
    at = next((i for i, cell in enumerate(cells) if re.fullmatch(r"(?i)\d+ channels?", cell)), None)
    channels = [i for i, name in enumerate(header) if re.fullmatch(r"(?i)ch ?\d+", name)]
    if at is None or int(cells[at].split()[0]) != len(channels) or len(cells) < at + 2 * len(channels) + 2:
        return []
    listed = [Listed(name, "", unit_in_name(name)) for name in header]
    for number, position in enumerate(channels):
        sensor, unit = cells[at + 1 + 2 * number :][:2]
        listed[position] = Listed(header[position], sensor, known_unit(unit))
    return listed


def listed_columns(lines: list[str], dialect: Dialect, width: int, header: list[str]) -> list[Listed]:
    """Describes the columns, if the lines above a table do so apart from the names in its `header`."""
    listed = _keyed_columns(lines, dialect, width) or _counted_columns(lines, header)
    listed = listed or ([] if header else _json_columns(lines))
    return listed if len(listed) >= width and (header or len(listed) == width) else []


def _json_columns(lines: list[str]) -> list[Listed]:
    """Reads each column's name and sensor from a JSON comment, such as OpenSignals writes."""
    text = re.sub(r"[\"']", "", " ".join(lines))  # a spreadsheet doubles the quotes
    columns, labels, sensors = (
        [
            [plain(item) for item in re.split("[,;\t]", found)]
            for found in re.findall(rf"\b{key}: ?\[(.*?)\]", text, re.I)
        ]
        for key in ("columns?", "label", "sensor")
    )
    listed = []
    for device, own in enumerate(columns):
        fitted = sensors[device] if len(sensors) == len(columns) else []
        wired = labels[device] if len(labels) == len(columns) else own[len(own) - len(fitted) :]
        sensor_of = dict(zip(wired if set(wired) <= set(own) else own[-len(fitted) :], fitted, strict=False))
        listed += [Listed(name, sensor_of.get(name, "")) for name in own]
    return listed
