"""Calibrating a gyroscope against an attitude reference. Only `start` imports TensorFlow."""

from .alignment import AlignedLog, align
from .kinematics import integrate
from .reference_logs import attitude_error, read, start

__all__ = ["AlignedLog", "align", "attitude_error", "integrate", "read", "start"]
