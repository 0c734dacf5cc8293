"""Latent Dirichlet allocation of sentence pairs, in which both languages share each pair's mix of topics."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import digamma

from textkin.encoders.lexical import with_values
from textkin.runtime.progress import progress
from textkin.search.products import pair_products

# Sentences are short and have few topics; these are the usual priors for such documents.
_DOCUMENT_PRIOR, _WORD_PRIOR = 0.1, 0.01


def word_topics(counts: sparse.csr_array, topics: int, passes: int, seed: int) -> np.ndarray:
    """Each word's chance of each topic, by variational Bayes over all documents at once."""
    random = np.random.default_rng(seed)
    documents = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    by_document = np.ones((counts.shape[0], topics), np.float32)
    by_word = random.gamma(100, 0.01, (counts.shape[1], topics)).astype(np.float32)
    for _ in _counted(passes):
        mixes, words = _typical(by_document + _DOCUMENT_PRIOR, 1), _typical(by_word + _WORD_PRIOR, 0)
        chances = pair_products(mixes, documents, words, counts.indices)
        shares = with_values(counts, counts.data / np.maximum(chances, 1e-30))
        by_document, by_word = mixes * (shares @ words), words * (shares.T @ mixes)
    return by_word / np.maximum(by_word.sum(axis=1, keepdims=True), 1e-30)


def _typical(pseudo_counts: np.ndarray, axis: int) -> np.ndarray:
    """The geometric mean of each chance under a Dirichlet, kept clear of the slow subnormal floats."""
    logs = digamma(pseudo_counts) - digamma(pseudo_counts.sum(axis=axis, keepdims=True))
    return np.exp(np.maximum(logs, -35))


def _counted(passes: int) -> Iterator[int]:
    with progress("Finding topics", passes, "passes") as advance:
        for number in range(passes):
            yield number
            advance(1)
