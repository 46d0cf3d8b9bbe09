"""Radio samples, in types that go by SigMF's names, such as "ci16_le". Integers span -1 to 1."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _component(datatype: str) -> np.dtype[Any]:
    """Returns the type of a real sample, or of each half of a complex one."""
    parts = re.fullmatch(r"[rc]([fiu])(8|16|32|64)(?:_([lb])e)?", datatype)
    if not parts:
        raise ValueError("unknown datatype")
    return np.dtype(f"{'>' if parts[3] == 'b' else '<'}{parts[1]}{int(parts[2]) // 8}")


def decoded(content: bytes, datatype: str, channels: int = 1) -> NDArray[Any]:
    """Returns (samples, channels). A last sample that the end of a capture cut in two is left out."""
    component, per_row = _component(datatype), channels * (2 if datatype[0] == "c" else 1)
    stored = np.frombuffer(content, component, len(content) // (component.itemsize * per_row) * per_row)
    values = stored.astype(np.result_type(component, np.float32))
    if component.kind != "f":
        values /= 2 ** (8 * component.itemsize - 1)
        values -= component.kind == "u"
    return (values.view(np.result_type(values, np.complex64)) if datatype[0] == "c" else values).reshape(
        -1, channels
    )


def encoded(table: NDArray[Any], datatype: str) -> bytes | None:
    """Encodes the samples, or returns None if an integer type cannot hold them."""
    component = _component(datatype)
    parts = np.stack([table.real, table.imag], axis=-1) if datatype[0] == "c" else table
    if component.kind != "f":
        half = 2.0 ** (8 * component.itemsize - 1)
        parts = np.round(parts.astype(np.float64) * half)
        if not ((-half <= parts) & (parts < half)).all():
            return None
        parts += half * (component.kind == "u")
    return parts.astype(component).tobytes()
