"""The cosine of two texts' summed word vectors, which were learned from the words that occur together in a corpus.

The part's `words` are fingerprints in rising order, and each has a row of `vectors`, whose length is its weight.
"""

import numpy as np
from scipy import sparse

from textkin.encoders.parts import Part
from textkin.encoders.vectors import unit
from textkin.signals.named import Group, Signals
from textkin.signals.pairs import Pairs
from textkin.text.fingerprints import fingerprints
from textkin.text.words import Words


def presence(words: Words) -> sparse.csr_array:
    """A 1 for each word that each text holds."""
    shape = len(words.bounds) - 1, len(words.vocabulary)
    found = sparse.csr_array((np.ones(len(words.ids), np.float32), words.ids, words.bounds), shape, copy=True)
    found.sum_duplicates()
    return found.sign()


def _summed(part: Part, words: Words) -> np.ndarray:
    _, asked, rows = np.intersect1d(fingerprints(words.vocabulary), part.arrays["words"], return_indices=True)
    return unit(presence(words)[:, asked] @ part.arrays["vectors"][rows].astype(np.float32))


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    return {"cosine": pairs.product(pairs.texts.once(part, lambda: _summed(part, pairs.texts.words)))}
