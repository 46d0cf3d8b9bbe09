"""Linear estimates of each lead from the others, fitted to the eight seconds around every sample.

Signals here are (batch, blocks, leads, samples of a block). Matrices are (batch, blocks + 1, leads, leads):
one for each boundary between blocks, and a signal fades from one to the next. TFLite has no matrix inverse
or eigenvectors, so both come from repeated squaring.
"""

from keras import ops

from .frames import Tensor

BLOCK = 512  # samples at 250 Hz
MOST_LEADS = 16  # which bounds a correlation matrix's eigenvalues
SQUARINGS = 15  # these resolve eigenvalues down to MOST_LEADS / 2**15, about 5e-4
WHITENING_LAG = 4  # differences over this many samples weigh the QRS above electrode motion


def in_blocks(lead_by_lead: Tensor, leads: Tensor, block: int = BLOCK) -> Tensor:
    """Cuts (batch x leads, samples, 1) into blocks. `leads` is the model's input, for its shape."""
    batch, _, count = ops.shape(leads)
    return ops.transpose(ops.reshape(lead_by_lead, (batch, count, -1, block)), (0, 2, 1, 3))


def out_of_blocks(x: Tensor) -> Tensor:
    """Undoes `in_blocks`."""
    batch, _, count, _ = ops.shape(x)
    return ops.reshape(ops.transpose(x, (0, 2, 1, 3)), (batch * count, -1, 1))


def _covariance(a: Tensor, b: Tensor) -> Tensor:
    """Sums the products of `a`'s and `b`'s leads over the two blocks on either side of each boundary."""
    products = ops.stop_gradient(ops.matmul(a, ops.transpose(b, (0, 1, 3, 2))))
    padded = ops.pad(products, [[0, 0], [2, 2], [0, 0], [0, 0]])
    pairs = padded[:, 1:] + padded[:, :-1]
    return pairs[:, 2:] + pairs[:, :-2]


def _applied(matrices: Tensor, x: Tensor) -> Tensor:
    fade = (ops.arange(x.shape[-1], dtype="float32") + 0.5) / x.shape[-1]
    at_start = ops.matmul(matrices[:, :-1], x)
    return at_start + fade * ops.matmul(matrices[:, 1:] - matrices[:, :-1], x)


def _identity(matrices: Tensor) -> Tensor:
    index = ops.arange(ops.shape(matrices)[-1], dtype="float32")
    return ops.relu(1 - ops.abs(index[:, None] - index[None, :]))


def _diagonal(matrices: Tensor) -> Tensor:
    """Gives the diagonals as columns."""
    return ops.sum(matrices * _identity(matrices), axis=-1, keepdims=True)


def _normalised(covariance: Tensor) -> tuple[Tensor, Tensor]:
    """Gives the correlations, and the leads' sizes as columns. A flat lead gets a row of zeros."""
    power = _diagonal(covariance)
    size = ops.sqrt(power + 1e-10 * ops.mean(power, axis=-2, keepdims=True) + 1e-30)
    return covariance / size / _transposed(size), size


def _transposed(matrices: Tensor) -> Tensor:
    return ops.transpose(matrices, (0, 1, 3, 2))


def _inverse(covariance: Tensor, ridge: float) -> Tensor:
    """Inverts covariances whose diagonals are raised by the fraction `ridge`, by a geometric series."""
    correlation, size = _normalised(covariance)
    identity = _identity(covariance)
    power = identity - (correlation + ridge * identity) / MOST_LEADS
    total = identity + power
    for _ in range(SQUARINGS):
        power = ops.matmul(power, power)
        total += ops.matmul(total, power)
    return total / MOST_LEADS / size / _transposed(size)


def _sharpened(matrices: Tensor) -> Tensor:
    """Drives every eigenvalue towards 0 or 1, by two of McWeeny's steps."""
    for _ in range(2):
        squared = ops.matmul(matrices, matrices)
        matrices = 3 * squared - 2 * ops.matmul(squared, matrices)
    return matrices


def _whitened(x: Tensor) -> Tensor:
    return x[..., WHITENING_LAG:] - x[..., :-WHITENING_LAG]


def predicted_from_other_leads(noisy: Tensor, cleaned: Tensor | None = None) -> Tensor:
    """Fits each noisy lead by least squares to the other leads: the cleaned ones, or else the noisy ones.

    Noise of the lead's own electrode is not in the others, so the fit leaves it out. A cleaned lead counts
    for less the more was removed from it.
    """
    target = _whitened(noisy)
    if cleaned is None:
        products = _covariance(target, target)
        inverse = _inverse(products, 1e-2)
    else:
        sources = _whitened(cleaned)
        products, removed = _covariance(target, sources), _covariance(target - sources, target - sources)
        inverse = _inverse(_covariance(sources, sources) + 0.3 * removed * _identity(removed), 3e-3)
    weights = ops.matmul(products, inverse)
    # This takes each lead out of its own fit, without an inverse for each.
    weights -= inverse * (_diagonal(weights) / _diagonal(inverse))
    return _applied(weights, noisy if cleaned is None else cleaned)


def wiener_estimate(noisy: Tensor, cleaned: Tensor) -> Tensor:
    """Filters the noisy leads across leads, taking `cleaned` for the signal and the rest for the noise."""
    removed = noisy - cleaned
    noise = _covariance(removed, removed)
    return noisy - _applied(ops.matmul(noise, _inverse(_covariance(cleaned, cleaned) + noise, 2e-3)), noisy)


def along_noisy_blends(noisy: Tensor, cleaned: Tensor) -> tuple[Tensor, Tensor]:
    """Splits by the blends of leads in which more was removed than kept, such as a loose electrode's.

    Gives the part of `cleaned` along those blends, which is a guess, and the part of what was removed
    along the others, which were fine as they were.
    """
    kept, target = _whitened(cleaned), _whitened(noisy)
    noise = _covariance(target - kept, target - kept)
    projection = _sharpened(ops.matmul(noise, _inverse(_covariance(kept, kept) + noise, 2e-3)))
    removed = noisy - cleaned
    return _applied(projection, cleaned), removed - _applied(projection, removed)


def breach_of_relations(change: Tensor, noisy: Tensor) -> Tensor:
    """Gives the part of `change` that would break the linear relations among the `noisy` leads.

    That is its part along the blends of leads in which the input is silent, such as II - I - III.
    """
    correlation, size = _normalised(_covariance(noisy, noisy))
    projection = _identity(correlation) - correlation / MOST_LEADS
    for _ in range(SQUARINGS):
        projection = ops.matmul(projection, projection)
    return _applied(_sharpened(projection) * size / _transposed(size), change)
