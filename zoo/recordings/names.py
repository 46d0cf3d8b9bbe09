"""Recognises sensors, axes and units in the names of columns."""

import re
import unicodedata

from ..units import known_unit

# DICOM has "Lead I (Einthoven)" and "aVR, augmented voltage, right".
LEAD = (
    r"(?:ml ?)?i{1,3}(?: einthoven)?|d ?i{1,3}|a ?v ?[rlf](?: augmented voltage \w+)?"
    r"|(?:mod )?(?:v|mv|mcl|cm|cc|cs|ml|d) \d{1,2}(?: r| v \d)?"
    r"|v ?[xyz]?|mcl|(?:ll|la|ra) (?:ll|la|ra|rl)|[ae] [si]"
)


def _any_word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


ECG = re.compile(rf"e[ck]g|electrocardio|экг|心电|心電|\b(?:lead|ableitung|derivation)\b|^(?:{LEAD})$")
# A name that is nothing but a lead's. Such a column is no flag, even if it is flat.
ONLY_A_LEAD = re.compile(rf"^(?:(?:e[ck]g|lead|ecg lead)(?: \d+| (?:{LEAD}))?|{LEAD})$")
_STANDARD_LEAD = re.compile(
    r"(?:mdc|derived|e[ck]g|lead|ableitung|derivation|signal)*(?:ml|d)?(i{1,3}|av[rlf]|[vc][1-6]|[dl][1-3])"
    r"(?:e[ck]g|lead|einthoven|augmentedvoltage\w+)*"
)
# D1 to D3 are the limb leads in French, but not on a cap whose electrodes run from A1 to H32.
D_NUMBER, CAP_GRID = re.compile(r"^d \d+$"), re.compile(r"^(?:[a-ce-h] \d+|d \d\d)$")
EEG = _any_word(r"eeg|^(?:fp|af|fc|ft|tp|cp|po|[cftpo]) ?(?:\d\d?|z)")  # or a 10-20 electrode
GYRO = _any_word(
    r"\w*g[yi]ro\w*|gyr[xyz]?|angular(?! acc)\w*|ang vel|rotation ?rate|omega\w?|drehrate|陀螺仪?"
)
# Some loggers call acceleration gx, so a stated unit outranks these.
SHORT_GYRO = re.compile(r"^(?:g ?[xyz]|gy ?[xyz]|w ?[xyz]|w .* [xyz]|as [xyz]|(?:roll|pitch|yaw) rate)$")
ACCELERATION = _any_word(r"acc\w*|a ?[xyz]|ac [xyz]|beschleunigung")
TIME = _any_word(
    r"\w*time|time ?stamps?|times|stamp|elapsed|seconds?|secs?|(?:milli|micro|nano)(?:s|secs?|seconds?)|epoch"
    r"|unix|utc|clock|i?tow|zeit\w*|temps|tiempo|tempo|tijd|tid|czas|aika|время|时间|時間|時刻"
    r"|^(?:t|ts|date)(?: \w{1,2})?$|^(?:s|ms|us|ns|min)$"
)
COUNTER = _any_word(
    r"index|idx|counter|\w*seq|sequence|packet|frame|row|id|unnamed|^(?:n|no|nr|num|number)$"
    r"|samples? (?:no|nr|num|number|count)"
)
# Figures worked out from a signal, and housekeeping.
DERIVED = _any_word(
    r"hr|hrv|bpm|rr|ibi|heart ?rate|pulse|(?:^|e[ck]g |sampl\w+ )rate$|fs"
    r"|frequency|status|quality|sqi|flags?|off|lo|peaks?|onsets?|offsets?|(?<!in )phase|markers?|events?"
    r"|labels?|annotations?|trigger|contact|battery|v?batt?|rssi|gain|bias|drift|accuracy|valid|error"
    r"|absolute|magnitude|norm|digital|covariance|duration|interval|subject|class|other|^(?:[io] \d|di|do)$"
)
OTHER_SENSOR = _any_word(
    r"acc\w*|mag\w*|quat\w*|euler|orientation|gravity|temp|temperature|pressure|eeg|emg|eog|eda|gsr|ppg|pleth"
    r"|bvp|resp\w*|abp|art|bp|pap|cvp|sp ?o 2|lux"
)
_SENSOR = _any_word(r"e[ck]g|hr|bpm|rr|heart ?rate|gps|baro\w*|imu")
# Words that say nothing of what was measured, or nothing against a heart.
_NEUTRAL = _any_word(
    r"\d+|[axyz]|sig|signals?|samples?|val|values?|volt\w*|[mµun]v|(?:milli|micro) ?volts?|amp|amplitude"
    r"|ch|chan|channel|col|column|var|field|record|data|trace|wave\w*|real|imaginary|untitled|counts?|bits?|u"
    r"|raw|noisy|clean\w*|filt\w*|denoised|original|measure\w*|read|reading|sensor|adc|analog\w*|ai|ain|pin"
    r"|in|input|out|output|dev|exg|ad|ads|max|heart\w*|cardi\w*|chest|(?:mess)?wert|spannung|[ck]anal"
    r"|val(?:or|ore|eur)|señal|sinal|segnale|level"
)
PERSONAL = _any_word(
    r"\w*name|nom|nombre|nome|naam|patient\w*|subject|participant|\w*birth\w*|dob|born|geburt\w*"
)
IN_PHASE, QUADRATURE = _any_word(r"i|re|real|in ?phase"), _any_word(r"q|im|imag\w*|quadrature")
_USUAL = _any_word(r"[xyz]|signal|samples?|values?|voltage|amplitude|ch|channel|adc|raw|data")
_AXES = [_any_word(axis) for axis in ("x|roll", "y|pitch", "z|yaw")]
_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")


def plain(text: str) -> str:
    """Makes text safe to print, with one spelling for full-width and composed characters."""
    text = re.sub(r"\x1b\[[\d;]*m", "", unicodedata.normalize("NFKC", text)).replace("μ", "µ")
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def words(name: str) -> str:
    """Reduces a name to lower-case words without its unit: "GyroX_2 (rad/s)" becomes "gyro x 2"."""
    name = _BRACKETS.sub(lambda inside: " " if known_unit(inside[1]) else inside[0], name)
    name = re.sub(r"(?<=\w)(?:[ _/,]+[mµun][vV]|[_/]V)$", "", name)
    name = re.sub(r"(?<![a-zA-Z])[mµun]V(?![a-zA-Z])", lambda unit: unit[0].lower(), name)  # one word
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\d)(?=\D)|(?<=\D)(?=\d)", " ", name)
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def standard_lead(name: str) -> str | None:
    """Returns which of the twelve standard leads an ECG column's name means: "aVR" for "ECG AVR (mV)"."""
    if not (found := _STANDARD_LEAD.fullmatch(words(name).replace(" ", ""))):
        return None
    lead = found[1].upper().replace("A", "a").replace("C", "V")
    return "I" * int(lead[1]) if lead[0] in "DL" else lead


def is_familiar(name: str) -> bool:
    """Tells whether this is a usual name for a column of a recording."""
    patterns = ECG, EEG, GYRO, SHORT_GYRO, TIME, COUNTER, OTHER_SENSOR, _USUAL
    return any(pattern.search(words(name)) for pattern in patterns)


def is_time(name: str) -> bool:
    return bool(TIME.search(words(name)))


def is_sensor(label: str) -> bool:
    """Tells whether a label names a sensor or what it measures, as "GYR" and "Heart Rate" do."""
    return any(pattern.search(words(label)) for pattern in (_SENSOR, GYRO, OTHER_SENSOR))


def is_neutral(name: str) -> bool:
    """Tells whether a name leaves open what was measured, as "CH1" and "raw value" do and "yaw" does not."""
    return not _NEUTRAL.sub("", words(name)).strip()


def unit_in_name(name: str) -> str | None:
    """Finds the unit in a name such as "ecg [uV]", "time_ms", "gyro_x_rad_s", "timeMillis" or "Time/s"."""
    if re.fullmatch(r"gyro?(?: [xyz])? rad(?: [xyz\d])?", words(name)):  # PX4 leaves out "per second"
        return "rad/s"
    tail = re.sub(r"\[\d\]$", "", name)[-40:]
    ends = [
        tail[cut.end() :]
        for cut in re.finditer(r"[ _/,.]|(?<=[a-z])(?=[A-Z]\w)|(?<=[XYZ])(?=[A-Z][a-z])", tail)
    ]
    # A lone letter after a name may be an axis, a frame or a limb.
    ends = [end for end in ends if not re.fullmatch(r"[gGdDhHv]|[mM]in", end)]
    whole = [name] if len(name) > 1 or name == "s" else []
    spelt_out = re.findall(r"(?i)^(?:milli|micro|nano)?sec(?:ond)?s(?=[ _])", name)  # "seconds_elapsed"
    return next(filter(None, map(known_unit, [*whole, *_BRACKETS.findall(name), *ends, *spelt_out])), None)


def axis_and_group(name: str) -> tuple[int | None, str]:
    """Returns 0, 1 or 2 for x, y or z, and the rest of the name, which the sensor's other axes have too."""
    text = words(re.sub(r"\[0?x\w+\]", "", name))  # MicroStrain adds a hexadecimal code: "Z Gyro [x8005]"
    if not any(pattern.search(text) for pattern in _AXES):
        text = re.sub(r"\b(gyro?|gy|g|w|omega|acc|accel|a)([xyz])\b", r"\1 \2", text)
    found = [axis for axis, pattern in enumerate(_AXES) if pattern.search(text)]
    if len(found) == 1:
        return found[0], _AXES[found[0]].sub("", text).strip()
    return None, re.sub(r"\d+$", "", text).strip()
