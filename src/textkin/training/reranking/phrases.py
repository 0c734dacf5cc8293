"""Trains the phrase model's two layers: on n-best lists for the expected metric, and first on a corpus if asked."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax

from textkin.runtime.threads import blocks
from textkin.signals.stored.phrases import Phrases, layers, used_columns
from textkin.training.reranking.expected import Objective

Weights = tuple[np.ndarray, np.ndarray]
"""W1, a row for each word, and W2."""
Watch = Callable[[Weights], bool]
"""Sees the weights after each epoch, and says whether to go on."""

# Past this a softmax is a maximum whatever the scores, and all that grows is the risk of overflow.
_SHARPEST = 1e9
_SGD_LISTS = 16
_CORPUS_PAIRS, _CORPUS_RATE = 256, 0.01


@dataclass(frozen=True)
class Problem:
    """A hypothesis's logit is `smoothing * (base + weight * its phrase score)`."""

    phrases: Phrases
    objective: Objective
    base: np.ndarray
    smoothing: float
    weight: float

    def only(self, lists: np.ndarray) -> "Problem":
        rows = self.objective.rows(lists)
        return replace(
            self, phrases=self.phrases.only(rows), objective=self.objective.only(lists), base=self.base[rows]
        )

    def narrowed(self) -> tuple["Problem", np.ndarray]:
        """The same over only the words that it has, and those words."""
        words, used = used_columns(self.phrases.words)
        return replace(self, phrases=replace(self.phrases, words=words)), used

    def scores(self, weights: Weights) -> np.ndarray:
        return self.phrases.scores(layers(self.phrases.words, *weights)[1])

    def totals(self, scores: np.ndarray) -> np.ndarray:
        return self.base + self.weight * scores

    def expected(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The expected metric, and its gradient by the phrase scores."""
        smoothing = min(self.smoothing, _SHARPEST)
        value, slopes = self.objective.expected(smoothing * self.totals(scores))
        return value, slopes * smoothing * self.weight

    def gradient(self, weights: Weights) -> tuple[float, Weights]:
        """The expected metric, and its gradient by the weights."""
        phrases = self.phrases
        hidden, vectors = layers(phrases.words, *weights)
        value, slopes = self.expected(phrases.scores(vectors))
        pulls = slopes @ phrases.uses
        # Pulls too small to matter would be subnormal in single precision, and slow.
        pulls = np.where(np.abs(pulls) > 1e-20, pulls, 0).astype(vectors.dtype)
        links = sparse.csr_array((pulls, (phrases.sources, phrases.targets)), (len(vectors), len(vectors)))
        return value, _backward(phrases.words, weights[1], hidden, vectors, (links + links.T) @ vectors)


def _backward(
    words: sparse.csr_array, second: np.ndarray, hidden: np.ndarray, vectors: np.ndarray, slopes: np.ndarray
) -> Weights:
    outer = slopes * (1 - vectors * vectors)
    return words.T @ (outer @ second.T * (1 - hidden * hidden)), hidden.T @ outer


def lbfgs(problem: Problem, start: Weights, epochs: int, watch: Watch) -> None:
    """An epoch is one step over all the lists."""
    problem, used = problem.narrowed()
    first, units = start[0].copy(), len(start[1])

    def parted(flat: np.ndarray) -> Weights:
        rows = flat.astype(first.dtype).reshape(-1, units)
        return rows[:-units], rows[-units:]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = problem.gradient(parted(flat))
        return -value, -np.vstack(slopes, dtype=np.float64).ravel()

    def stepped(flat: np.ndarray) -> None:
        first[used], second = parted(flat)
        if not (np.isfinite(flat).all() and watch((first, second))):
            raise StopIteration

    options = {"maxiter": epochs, "maxfun": 3 * epochs + 10, "maxcor": 5, "gtol": 1e-12}
    flat = np.vstack([first[used], start[1]], dtype=np.float64).ravel()
    minimize(loss, flat, jac=True, method="L-BFGS-B", callback=stepped, options=options)


def sgd(problem: Problem, start: Weights, epochs: int, watch: Watch, rate: float, seed: int) -> None:
    """A step is never longer than `rate`, so no smoothing factor can blow the weights up."""
    random, (first, second) = np.random.default_rng(seed), (each.copy() for each in start)
    order = random.permutation(len(problem.objective.sizes))
    batches = [problem.only(order[block]).narrowed() for block in blocks(len(order), _SGD_LISTS)]
    for _ in range(epochs):
        for at in random.permutation(len(batches)):
            batch, used = batches[at]
            slopes = batch.gradient((first[used], second))[1]
            step = rate / max(float(np.linalg.norm(np.vstack(slopes, dtype=np.float64))), 1)
            first[used] += step * slopes[0]
            second += step * slopes[1]
        if not watch((first, second)):
            return


def pretrained(
    sources: sparse.csr_array,
    targets: sparse.csr_array,
    start: Weights,
    epochs: int,
    seed: int,
    deadline: float,
) -> Weights:
    """Teach each sentence's vector to pick out its translation's within a batch, by Adagrad."""
    random, (first, second) = np.random.default_rng(seed), (each.copy() for each in start)
    seen, seen_second = np.full_like(first, 1e-8), np.full_like(second, 1e-8)
    for _ in range(epochs):
        order = random.permutation(sources.shape[0])
        for block in blocks(len(order), _CORPUS_PAIRS):
            if time.monotonic() > deadline:
                return first, second
            words, used = used_columns(
                sparse.vstack([sources[order[block]], targets[order[block]]], format="csr")
            )
            slopes = matching_gradient(words, (first[used], second))
            seen[used] += np.square(slopes[0])
            seen_second += np.square(slopes[1])
            first[used] += 10 * _CORPUS_RATE * slopes[0] / np.sqrt(seen[used])
            second += _CORPUS_RATE * slopes[1] / np.sqrt(seen_second)
    return first, second


def matching_gradient(words: sparse.csr_array, weights: Weights) -> Weights:
    """Of the log chance that each sentence picks its translation. The sources are the first half of the rows."""
    hidden, vectors = layers(words, *weights)
    left, right = np.split(vectors, 2)
    products = left @ right.T
    errors = 2 * np.eye(len(left), dtype=left.dtype) - softmax(products, axis=0) - softmax(products, axis=1)
    errors[np.abs(errors) < 1e-12] = 0
    return _backward(words, weights[1], hidden, vectors, np.vstack([errors @ right, errors.T @ left]))
