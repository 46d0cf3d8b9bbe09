"""Says in words what drift was removed, and what was left."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...errors import argument
from .blocks import Array
from .estimator import Errors

LEAST_WANDER_DEG, LEAST_TURN_S = 0.1, 3  # less is not worth a mention


def _removed(found: Sequence[Errors]) -> str:
    degrees = np.degrees(np.concatenate([errors.bias for errors in found]))
    text = "Removed a bias of ({:.3f}, {:.3f}, {:.3f}) deg/s".format(*degrees.mean(axis=0).round(3) + 0)
    if (wander := np.ptp(degrees, axis=0).max()) > LEAST_WANDER_DEG:
        text += f" that wanders by {wander:.2f}"
    if (gain := max(np.abs(errors.gain - np.eye(3)).max() for errors in found)) >= 5e-5:
        text += f" and gain errors of up to {gain:.2%}"
    rest_s = sum(errors.rest_s for errors in found)
    sources = [f"{rest_s:.0f} s of rest"] * (rest_s > 0) + ["gravity"] * any(e.uses_gravity for e in found)
    return f"{text}, found from {' and '.join(sources)}."


def _left(errors: Errors) -> str:
    """Explains why some of the bias is unknown."""
    if errors.is_too_fast:
        return f"The rates are too high for a gyroscope. Check the unit, such as {argument('unit', 'deg/s')}."
    if errors.turning_s >= LEAST_TURN_S:
        cause = "the rate is steady only where it may be a real turn"
    else:
        cause = "the sensor never rests for over a second"
    if len(errors.unknown) < 3:
        axes = " and ".join("({:.1f}, {:.1f}, {:.1f})".format(*axis) for axis in _upright(errors))
        return f"Any bias about {axes} is left in: {cause}, and gravity does not show it."
    if errors.has_accelerometer:
        return f"The bias cannot be told from motion: {cause}, and gravity does not show it."
    return f"The bias cannot be told from motion: {cause}, and there is no accelerometer to show gravity."


def _upright(errors: Errors) -> Iterator[Array]:
    """Yields the unknown axes, each with its largest part positive."""
    return ((axis * np.sign(axis[np.abs(axis).argmax()])).round(1) + 0 for axis in errors.unknown)


def _sentences(found: Sequence[Errors]) -> Iterator[str]:
    known = [errors for errors in found if len(errors.unknown) < 3]
    yield _removed(known) if known else "No drift was removed."
    worst = max(found, key=lambda errors: len(errors.unknown))
    if len(worst.unknown):
        if (count := sum(len(errors.unknown) > 0 for errors in found)) < len(found):
            yield f"The recording was fitted in {len(found)} parts, and {count} of them did not show it all."
        yield _left(worst)
    elif (turning_s := sum(errors.turning_s for errors in found)) >= LEAST_TURN_S:
        yield f"Another {turning_s:.0f} s at a steady rate were taken for turns."
    if any(errors.disagrees for errors in found):
        yield (
            "The accelerometer was set aside: it accelerates for long, as in a car, or it disagrees with the "
            "gyroscope. Check that it includes gravity and has the same axes, and check the unit and rate."
        )
    if saturated_s := sum(errors.saturated_s for errors in found):
        yield f"The gyroscope is saturated for {saturated_s:.2g} s, and the angle lost there stays lost."


def summarise(found: Sequence[Errors]) -> str:
    """Describes the errors of a recording's parts."""
    return " ".join(_sentences(found))
