"""Integrates a gyroscope and an accelerometer over each block, with the derivatives that a fit needs."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from .blocks import CHUNK, Array, Blocks, grouped


@dataclass(frozen=True)
class Increments:
    """One row for each block, on the sensor's axes at its start. R(t) rotates later axes into those.

    An axis of `orders` holds a quantity integrated over the block once, twice, and so on.
    """

    bias: Array  # (3,): what was subtracted from the gyroscope's reading
    rotation: Array  # (3, 3): R at the block's end
    acceleration: Array  # (2 orders, 3): R times the accelerometer's reading
    by_offset: Array  # (3 orders, 3, 3): R, which is what an offset of either sensor adds up to
    by_gain: Array  # (3 orders, 3, 9): what each entry of the gyroscope's gain matrix adds to the rate
    by_gravity: Array  # (2 orders, 3, 3, 3, 3): R[i, j] * R[k, l]
    speed: Array  # the RMS rate in rad/s
    noise: Array  # the standard deviation of the gyroscope's white noise, from sixth differences
    shaking: Array  # the standard deviation of the acceleration in m/s²


def _integrated(imu: Array, bias: Array, gain: Array, step_s: float) -> list[Array]:
    count, size = imu.shape[:2]
    unbiased = imu[..., :3] - bias[:, None]
    halves = Rotation.from_rotvec(unbiased.reshape(-1, 3) @ gain.T * (step_s / 2)).as_matrix()
    path, rotation = halves.reshape(count, size, 3, 3), np.eye(3)
    for sample in range(size):  # each sample holds for half a step on either side
        middle = rotation @ path[:, sample]
        rotation = middle @ path[:, sample]
        path[:, sample] = middle
    acceleration = np.einsum("bsij,bsj->bsi", path, imu[..., 3:])
    left_s = (size - 0.5 - np.arange(size)) * step_s
    weights, flat = step_s * np.array([np.ones(size), left_s, left_s**2 / 2]), path.reshape(count, size, 9)
    weighted = weights[:, None] * flat.mT[:, None]
    return [
        bias,
        rotation,
        weights[:2] @ acceleration,
        (weights @ flat).reshape(count, 3, 3, 3),
        (weighted @ unbiased[:, None]).reshape(count, 3, 3, 9),
        (weighted[:, :2] @ flat[:, None]).reshape(count, 2, 3, 3, 3, 3),
        np.sqrt(np.square(unbiased).sum(axis=(1, 2)) / size),
        np.sqrt(np.square(np.diff(unbiased, 6, axis=1)).mean(axis=(1, 2)) / math.comb(12, 6)),
        np.sqrt(acceleration.var(axis=1).sum(axis=1)),
    ]


def preintegrate(blocks: Blocks, bias: Array, gain: Array) -> Increments:
    """Integrates the rate `gain @ (reading - bias)`, where `bias` has a row for each block."""
    imu, step = grouped(blocks.imu, blocks.size), CHUNK // blocks.size
    chunks = (slice(start, start + step) for start in range(0, len(imu), step))
    parts = [_integrated(imu[c].astype(np.float64), bias[c], gain, 1 / blocks.sample_rate) for c in chunks]
    return Increments(*map(np.concatenate, zip(*parts, strict=True)))
