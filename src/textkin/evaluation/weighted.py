"""The arithmetic of the pair figures, for many weightings of the same pairs at once.

Weights count how often each pair is taken, along their last axis, so a bootstrap resample needs no new sort.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

BINS = 15
# Keeps one confident mistake from making the log loss infinite; the value is Kaggle's.
_CLIP = 1e-15


def ratio(top: ArrayLike, bottom: ArrayLike) -> np.ndarray:
    """Divide, giving NaN and no warning where `bottom` is zero."""
    return np.asarray(top) / np.where(np.equal(bottom, 0), np.nan, bottom)


def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of the values that are not NaN."""
    known = ~np.isnan(values)
    return ratio(_dot(weights, np.where(known, values, 0.0)), _dot(weights, known.astype(float)))


def f_beta(right: ArrayLike, chosen: ArrayLike, true: ArrayLike, beta: float) -> np.ndarray:
    """F-beta from the counts of right choices, all choices and true cases."""
    return ratio(np.multiply(right, 1 + beta**2), np.multiply(true, beta**2) + chosen)


class Levels:
    """The distinct values of an array, highest first."""

    def __init__(self, values: np.ndarray) -> None:
        negated, self.of, sizes = np.unique(-values, return_inverse=True, return_counts=True)
        self.values = -negated
        self._order = np.argsort(self.of)
        self._ends = np.concatenate([[0], np.cumsum(sizes)])

    def running(self, weights: np.ndarray) -> np.ndarray:
        """Zero, and then the weight at or above each level."""
        totals = np.zeros((*weights.shape[:-1], len(self.of) + 1))
        np.cumsum(weights.take(self._order, axis=-1), axis=-1, out=totals[..., 1:])
        return totals if len(self.values) == len(self.of) else totals.take(self._ends, axis=-1)

    def totals(self, weights: np.ndarray) -> np.ndarray:
        return np.diff(self.running(weights))

    def ranks(self, weights: np.ndarray) -> np.ndarray:
        """Each entry's place from the top, with ties sharing their mean place."""
        running = self.running(weights)
        return ((running[..., 1:] + running[..., :-1]) / 2).take(self.of, axis=-1)


class Scored:
    """Labels and their scores. Each method gives one value per weighting."""

    def __init__(self, labels: ArrayLike, scores: ArrayLike) -> None:
        self.labels = np.asarray(labels, dtype=float)
        self.scores = np.asarray(scores, dtype=float)
        self.once = np.ones(len(self.labels))

    @cached_property
    def levels(self) -> Levels:
        return Levels(self.scores)

    @cached_property
    def _label_levels(self) -> Levels:
        return Levels(self.labels)

    @cached_property
    def bins(self) -> Levels:
        return Levels(np.clip(np.floor(self.scores * BINS), 0, BINS - 1))

    @cached_property
    def losses(self) -> np.ndarray:
        yes, no = np.clip([self.scores, 1 - self.scores], _CLIP, 1)
        return -self.labels * np.log(yes) - (1 - self.labels) * np.log(no)

    def pearson(self, weights: np.ndarray) -> np.ndarray:
        return _correlation(self.labels, self.scores, weights)

    def spearman(self, weights: np.ndarray) -> np.ndarray:
        return _correlation(self._label_levels.ranks(weights), self.levels.ranks(weights), weights)

    def log_loss(self, weights: np.ndarray) -> np.ndarray:
        return ratio(_dot(weights, self.losses), weights.sum(axis=-1))

    def calibration_error(self, weights: np.ndarray) -> np.ndarray:
        gaps = self.bins.totals(weights * (self.labels - self.scores))
        return ratio(np.abs(gaps).sum(axis=-1), weights.sum(axis=-1))

    def sweep(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The right and the wrong yeses, as the threshold falls from above the top score to each level."""
        right = self.levels.running(weights * self.labels)
        return right, self.levels.running(weights) - right

    def areas(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """AUC and average precision, which share one sweep."""
        right, wrong = self.sweep(weights)
        true, false = right[..., -1], wrong[..., -1]
        auc = ratio(_dot(np.diff(wrong), right[..., 1:] + right[..., :-1]), 2 * true * false)
        precisions = right[..., 1:] / np.maximum(right + wrong, 1)[..., 1:]
        return auc, ratio(_dot(np.diff(right), precisions), true * (false > 0))


class Decided:
    """Yes-or-no labels and decisions, counted under each weighting."""

    def __init__(self, labels: ArrayLike, chosen: ArrayLike, weights: np.ndarray | None = None) -> None:
        labels, chosen = np.asarray(labels, dtype=bool), np.asarray(chosen, dtype=bool)
        weights = np.ones(len(labels)) if weights is None else weights
        self.total = weights.sum(axis=-1)
        self.right, self.chosen, self.true = (
            _dot(weights, mask.astype(float)) for mask in (labels & chosen, chosen, labels)
        )

    def accuracy(self) -> np.ndarray:
        return ratio(self.total - self.chosen - self.true + 2 * self.right, self.total)

    def precision(self) -> np.ndarray:
        return ratio(self.right, self.chosen)

    def recall(self) -> np.ndarray:
        return ratio(self.right, self.true)

    def f_score(self, beta: float) -> np.ndarray:
        return f_beta(self.right, self.chosen, self.true, beta)


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    # Not BLAS, whose sums vary with the thread count.
    return np.einsum("...i,...i->...", left, right)


def _correlation(left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    left, right = _centred(left, weights), _centred(right, weights)
    weighted = weights * left
    spread = np.sqrt(_dot(weighted, left) * _dot(weights * right, right))
    return np.clip(ratio(_dot(weighted, right), spread), -1, 1)


def _centred(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if not values.size:
        return values
    # Subtracting a value that has weight makes constants exactly zero; their mean would leave rounding.
    heaviest = weights.argmax(axis=-1, keepdims=True)
    values = values - np.take_along_axis(np.broadcast_to(values, weights.shape), heaviest, axis=-1)
    return values - ratio(_dot(weights, values), weights.sum(axis=-1))[..., None]
