"""Four distances between the main encoder's vectors, with each part raised to the powers from 1 up.

The part's `whitening` has a matrix for each power, after which Euclidean distance is Mahalanobis's. Distances that grow
with the power are given as logarithms.
"""

from collections.abc import Iterator

import numpy as np

from textkin.encoders.parts import Part
from textkin.encoders.vectors import unit
from textkin.signals.named import Group, Signals
from textkin.signals.pairs import Pairs


def powers(vectors: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Of unit vectors, scaled so that a usual part is about 1."""
    first = found = vectors.astype(np.float64) * vectors.shape[1] ** 0.5
    for _ in range(count):
        yield found
        found = found * first


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    matrices, found = part.arrays["whitening"], {}
    sides = (powers(pairs.texts.main[side], len(matrices)) for side in (pairs.left, pairs.right))
    for power, (matrix, first, second) in enumerate(zip(matrices, *sides, strict=True), 1):
        gap = first - second
        found[f"cosine_{power}"] = 1 - np.einsum("ij,ij->i", unit(first), unit(second))
        found[f"euclidean_{power}"] = np.log1p(np.linalg.norm(gap, axis=1))
        found[f"manhattan_{power}"] = np.log1p(np.abs(gap).sum(axis=1))
        found[f"mahalanobis_{power}"] = np.log1p(np.linalg.norm(gap.astype(np.float32) @ matrix, axis=1))
    return found
