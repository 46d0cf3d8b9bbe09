"""Proposes phase tracks: a beam of coherent hypotheses grows from a short window to the whole record."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .phase_tracks import CHUNK, Positions, Tracks, basis, chunks, conjugate_carriers
from .search_plan import USUAL_ORDER, Family, Plan, Step, plan_search

Scores = NDArray[Any]  # log likelihood ratios, were all the power noise
Proposals = tuple[Tracks, NDArray[np.intp]]  # shape (count, highest order + 1), and each one's own order
Beams = list[tuple[Family, int]]  # families, with the widths of their beams
BEAM = 16  # tracks that go on to the next window
POOL = 4  # times so many are looked at, as most are neighbours of a better one
KEEP = 3  # tracks that a search proposes
# In tolerances: of two tracks that are nearer, the weaker is dropped. Near neighbours cover for each other's
# errors while they grow, but would climb the same peak in the end.
SEPARATION, LAST_SEPARATION = 1.8, 3.0
SAME_TRACK = 0.7  # in radians RMS
DEVIATION = 0.2  # in cycles per sample
SURE = 0.6  # a track with this support needs no further search
OVERSAMPLING = 2  # of the FFT
_BATCH = 1 << 19  # values in a work array


def _largest(values: Scores, count: int) -> NDArray[np.intp]:
    """Returns the flat indices of the largest values, in no order."""
    if values.size <= count:
        return np.arange(values.size)
    flat = values.ravel()
    return np.flatnonzero(flat >= np.partition(flat, -count)[-count])[: 2 * count]


def _distinct(places: NDArray[np.float64], separation: float) -> NDArray[np.bool_]:
    """Marks the rows that have no earlier row nearby."""
    places = places - places[0]
    products = places @ places.T
    halves = products.diagonal() / 2
    products -= halves
    return (products > (halves - separation**2 / 2)[:, None]).argmax(axis=1) >= np.arange(len(places))


def _survivors(terms: Tracks, scores: Scores, step: Step, count: int, apart: float) -> tuple[Tracks, Scores]:
    ranked = np.argsort(np.einsum("ij,ij->i", terms[:, 1:], terms[:, 1:]) / 2 - scores)[
        : POOL * max(count, 8)
    ]
    ranked = ranked[_distinct(terms[ranked] @ step.metric, apart)][:count]
    return terms[ranked], scores[ranked]


def _dechirped(signal: NDArray[Any], tracks: Tracks, part: slice) -> NDArray[np.complex64]:
    return conjugate_carriers(tracks @ basis(len(signal), tracks.shape[1] - 1, part)) * signal[part]


def _start(signal: NDArray[Any], plan: Plan, count: int) -> tuple[Tracks, Scores]:
    """Scores every track shape at every frequency on the first window, and keeps the best."""
    step = plan.steps[0]
    window = step.window
    size = fft.next_fast_len(int(OVERSAMPLING * (window.stop - window.start)), real=True)
    # A real signal's negative frequencies mirror the positive ones.
    bins = size if np.iscomplexobj(signal) else size // 2 + 1
    terms, scores = [], []
    for rows in chunks(0, len(step.corrections), _BATCH // size + 1):
        shapes = step.corrections[rows]
        if step.carriers.size:
            values = step.carriers.T[rows] * signal[window]
        else:
            tracks = shapes @ plan.to_tracks
            values = np.hstack(
                [_dechirped(signal, tracks, part) for part in chunks(window.start, window.stop)]
            )
        heights = np.abs(fft.fft(values, size)[:, :bins])
        best = _largest(heights, count)
        terms.append(shapes[best // bins])
        terms[-1][:, 0] += best % bins / size
        scores.append(heights.ravel()[best] ** 2 / step.observed)
    return np.concatenate(terms), np.concatenate(scores)


def _grow(signal: NDArray[Any], plan: Plan, step: Step, terms: Tracks, count: int) -> tuple[Tracks, Scores]:
    """Scores every correction to every track on a longer window, and keeps the best."""
    tracks, sums = terms @ plan.to_tracks, []
    for part in chunks(step.window.start, step.window.stop, step.block * (CHUNK // step.block + 1)):
        values = _dechirped(signal, tracks, part)
        starts = np.arange(0, values.shape[1], step.block)
        sums.append(values if step.block == 1 else np.add.reduceat(values, starts, axis=1))
    heights = np.abs(np.concatenate(sums, axis=1) @ step.carriers)
    best = _largest(heights, count)
    parents, corrections = np.divmod(best, heights.shape[1])
    return terms[parents] + step.corrections[corrections], heights.ravel()[best] ** 2 / step.observed


def _search(signal: NDArray[Any], plan: Plan, beam: int) -> tuple[Tracks, Scores]:
    terms, scores = _start(signal, plan, POOL * beam)
    for last, step in zip(plan.steps, plan.steps[1:], strict=False):
        # On a long window the right track is far ahead, if it is there at all.
        terms, _ = _survivors(terms, scores, last, min(beam, 2 + 200_000 // step.observed), SEPARATION)
        terms, scores = _grow(signal, plan, step, terms, POOL * beam)
    terms, scores = _survivors(
        terms, scores, plan.steps[-1], KEEP if len(signal) >= 32 else BEAM, LAST_SEPARATION
    )
    return terms @ plan.to_tracks, scores


def _places(tracks: Tracks, samples: int) -> Tracks:
    """Maps tracks to coordinates in which distance is the RMS phase difference, whatever their alias."""
    places = tracks[:, 1:].copy()
    places[:, 0] %= np.pi * (samples - 1)
    return places / np.sqrt(2 * np.arange(1, tracks.shape[1]) + 1)


def _energy_median(signal: NDArray[Any], positions: Positions) -> float:
    """Returns the fraction of the samples that holds half of the energy, rounded so that plans recur."""
    energy = np.cumsum(np.abs(signal if positions is None else signal[positions]) ** 2, dtype=np.float64)
    grid = max(len(energy) // 32, 1)
    return round(int(np.searchsorted(energy, energy[-1] / 2)) / len(energy) * grid) / grid


def _first_families(samples: int, has_gaps: bool, terms: int) -> Beams:
    """Lists the families to search first. A narrower one starts on more samples, so finds weaker tracks."""
    families = [(Family(()), 2)] if samples > 256 or not terms else []
    if terms:
        families.append((Family((1.5 * DEVIATION,)), 6))
    # With samples few or far apart, a high order can skip a cycle at little cost and hide a low one.
    fewest = 2 if has_gaps or samples < 64 else max(terms, 2)
    return families + [(Family((DEVIATION,) * count), BEAM) for count in range(fewest, terms + 1)]


def _families_for_weak_tracks(samples: int, terms: int) -> Beams:
    """Lists searches from other starting points, and narrower ones, for a track that noise has hidden."""
    families, deviation = (
        [(Family((DEVIATION,) * terms, origin, effort=0.6), BEAM) for origin in (0.25, 0.75)],
        DEVIATION,
    )
    while (deviation := deviation / 16) * samples > 3:
        families.append((Family((deviation,) * terms), BEAM))
    return families


def _support(signal: NDArray[Any], positions: Positions, track: Tracks) -> float:
    """Returns a track's amplitude in its weakest eighth of the record, over that in the whole."""
    observed, sums = len(signal if positions is None else positions), np.zeros(8, complex)
    edges = np.arange(8) * observed // 8
    edges = np.r_[edges if positions is None else positions[edges], len(signal)]
    for part in chunks(0, len(signal)):
        running = np.concatenate([[0], _dechirped(signal, track[None], part)[0].cumsum()])
        sums += np.diff(running[np.clip(edges - part.start, 0, len(running) - 1)])
    return float((sums / (sums.mean() + 1e-30)).real.min())


def _results(signal: NDArray[Any], positions: Positions, families: Beams) -> list[tuple[Tracks, Scores]]:
    return [_search(signal, plan_search(len(signal), family, positions), beam) for family, beam in families]


def _of_unit_power(signal: NDArray[Any], positions: Positions) -> NDArray[Any]:
    signal = signal.astype(np.complex64 if np.iscomplexobj(signal) else np.float32)
    signal /= np.linalg.norm(signal) / len(signal if positions is None else positions) ** 0.5 + 1e-30
    return signal


def _shortlist(results: list[tuple[Tracks, Scores]], samples: int, highest: int) -> Proposals:
    scores = np.concatenate([scores for _, scores in results])
    orders = np.concatenate([np.full(len(found), found.shape[1] - 1) for found, _ in results])
    tracks = np.concatenate([found @ np.eye(found.shape[1], highest + 1) for found, _ in results])
    # Of two tracks that fit about as well, the lower order goes first.
    ranked = np.argsort(-scores * (1 - 0.04 * orders))
    ranked = ranked[scores[ranked] >= 0.6 * scores.max()]
    ranked = ranked[_distinct(_places(tracks[ranked], samples), SAME_TRACK)][: 2 + 1_000_000 // samples]
    return tracks[ranked], orders[ranked]


def usual_tracks(signal: NDArray[Any], positions: Positions, lowest: int, highest: int) -> Proposals:
    """Proposes tracks near the likelihood's peaks that stay in about one band. `signal` is zero in gaps."""
    signal, samples = _of_unit_power(signal, positions), len(signal)
    terms = max(lowest, min(highest, USUAL_ORDER)) - 1
    results = _results(signal, positions, _first_families(samples, positions is not None, terms))
    tracks, scores = max(results, key=lambda result: result[1][0])
    if terms and (scores[0] < 6 * np.log(samples) or _support(signal, positions, tracks[0]) < SURE):
        results += _results(signal, positions, _families_for_weak_tracks(samples, terms))
    return _shortlist(results, samples, highest)


def unusual_tracks(signal: NDArray[Any], positions: Positions, highest: int) -> Proposals:
    """Proposes tracks of a high order, or that wrap round the band. They must be stronger to be found."""
    signal = _of_unit_power(signal, positions)
    origin = _energy_median(signal, positions)
    deviations = tuple(max(1.5 / term**2, DEVIATION) for term in range(1, highest))
    families = [(Family(deviations, origin, effort=0.2), BEAM), (Family((3.0,), origin), 6)]
    return _shortlist(_results(signal, positions, families), len(signal), highest)
