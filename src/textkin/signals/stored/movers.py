"""Word mover's distance: the least travel that turns one text's word vectors into the other's."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from textkin.encoders.lexical import with_values
from textkin.encoders.parts import Part
from textkin.runtime.threads import blocks
from textkin.search.products import pair_products
from textkin.search.runs import place_in_run, ranges
from textkin.signals.named import Group, Signals
from textkin.signals.pairs import Pairs
from textkin.signals.reading import reading_of
from textkin.signals.texts import Texts

# The solver's time grows faster than the square of this.
_MOST_WORDS = 32
# So many pairs are solved as one linear programme, which spreads its overhead.
_BLOCK_PAIRS = 128


def _masses(texts: Texts) -> sparse.csr_array:
    """Each text's first words that have vectors, weighted by their rarity, with a sum of 1."""
    reading = reading_of(texts)
    tokens = reading.tokens.keeping(
        np.count_nonzero(reading.vectors, axis=1).astype(bool)[reading.tokens.ids]
    )
    counts = tokens.keeping(place_in_run(tokens.owners) < _MOST_WORDS).counts
    masses = with_values(counts, counts.data * reading.rarity[counts.indices].astype(np.float64))
    masses.data /= np.repeat(masses.sum(axis=1), np.diff(masses.indptr))
    return masses


def _travel(surplus: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """For each row, the cost of moving what is above zero to what is below. Mass that both texts have stays put."""
    sources, sinks = surplus.maximum(0), (-surplus).maximum(0)
    owners = np.repeat(np.arange(surplus.shape[0]), np.diff(sources.indptr))
    source, sink = ranges(sinks.indptr[owners], np.diff(sinks.indptr)[owners])
    if not len(source):
        return np.zeros(surplus.shape[0])
    cosines = pair_products(vectors, sources.indices[source], vectors, sinks.indices[sink])
    costs, routes = np.sqrt(np.maximum(2 - 2 * cosines, 0)), np.arange(len(source))
    masses = np.append(sources.data, sinks.data)
    ends = np.append(source, sources.nnz + sink), np.tile(routes, 2)
    balance = sparse.csr_array((np.ones(2 * len(routes)), ends), (len(masses), len(routes)))
    flows = linprog(costs, A_eq=balance, b_eq=masses, method="highs-ds", options={"presolve": False}).x
    return np.bincount(owners[source], flows * costs, surplus.shape[0])


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    masses, vectors = pairs.texts.once(part, lambda: _masses(pairs.texts)), reading_of(pairs.texts).vectors
    # A text with no vector is as far from any other as unrelated words are.
    found = np.full(len(pairs), np.sqrt(2))
    filled = np.flatnonzero(pairs.ends(np.diff(masses.indptr))[0])
    for rows in (filled[each] for each in blocks(len(filled), _BLOCK_PAIRS)):
        found[rows] = _travel(masses[pairs.left[rows]] - masses[pairs.right[rows]], vectors)
    return {"distance": found}
