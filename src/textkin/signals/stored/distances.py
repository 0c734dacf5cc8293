"""Distances between the texts' summed, unit-length word vectors, and those vectors' skewness and kurtosis."""

import numpy as np

from textkin.encoders.lexical import with_values
from textkin.encoders.parts import Part
from textkin.encoders.vectors import unit
from textkin.signals.named import Group, Signals
from textkin.signals.pairs import Pairs
from textkin.signals.reading import Reading, reading_of

_TINY = np.float32(1e-12)


def _summed(reading: Reading, rows: np.ndarray, power: int) -> np.ndarray:
    """Each word weighs as that power of its rarity."""
    counts = reading.tokens.counts[rows]
    return unit(
        with_values(counts, counts.data * reading.rarity[counts.indices] ** power) @ reading.vectors[:-1]
    )


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    reading, sides = reading_of(pairs.texts), (pairs.left, pairs.right)
    first, second = (_summed(reading, side, 1) for side in sides)
    gap = np.abs(first - second)
    found = {
        "cosine": 1 - _dot(first, second),
        "plain_cosine": 1 - _dot(*(_summed(reading, side, 0) for side in sides)),
        "cityblock": gap.sum(axis=1),
        "canberra": (gap / (np.abs(first) + np.abs(second) + _TINY)).sum(axis=1),
        "euclidean": np.sqrt(_dot(gap, gap)),
        "minkowski": np.cbrt(_dot(gap * gap, gap)),
        "bray_curtis": gap.sum(axis=1) / (np.abs(first + second).sum(axis=1) + _TINY),
    }
    for side, vectors in (("first", first), ("second", second)):
        standard = unit(vectors - vectors.mean(axis=1, keepdims=True))
        squares, width = standard * standard, vectors.shape[1]
        found[f"skewness_{side}"] = _dot(squares, standard) * width**0.5
        found[f"kurtosis_{side}"] = _dot(squares, squares) * width - 3
    return found
