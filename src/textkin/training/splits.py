"""Folds for validation, in which no text and no branch of a tree is on both sides."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from textkin.search.runs import place_in_run

FOLDS = 4
_PIECES_HELD = 100


@dataclass(frozen=True)
class Fold:
    train: np.ndarray
    held: np.ndarray


def _pieces(first: np.ndarray, second: np.ndarray, most: int) -> np.ndarray:
    """Number the sets of connected rows. One of over `most` rows is cut into runs of near neighbours."""
    nodes, rows = int(max(first.max(), second.max())) + 1, len(first)
    graph = sparse.csr_matrix((np.ones(rows), (first, second)), (nodes, nodes))
    component = connected_components(graph, directed=False)[1][first]
    nearness = np.argsort(reverse_cuthill_mckee(graph))
    order = np.lexsort((np.minimum(nearness[first], nearness[second]), component))
    piece = np.empty(rows, np.int64)
    piece[order] = np.cumsum(place_in_run(component[order]) % most == 0) - 1
    return piece


def hold_out(first: np.ndarray, second: np.ndarray, share: float) -> Fold:
    """Hold out that share of the rows, for a network that is too slow to train once a fold.

    Only small sets of connected rows stay whole: one language's pairs may all be connected, and must not all be held.
    """
    piece = _pieces(first, second, int(share * len(first) / _PIECES_HELD) + 1)
    turn = np.random.default_rng(0).permutation(piece.max() + 1)[piece]
    held = turn <= np.sort(turn)[int(share * (len(first) - 1))]
    return Fold(np.flatnonzero(~held), np.flatnonzero(held))


def split(first: np.ndarray, second: np.ndarray) -> list[Fold]:
    """Folds of rows that each join two nodes. A fold trains on no row that shares a node with one that it holds out.

    Rows that are connected stay together, unless they are too many for one fold.
    """
    nodes, piece = int(max(first.max(), second.max())) + 1, _pieces(first, second, -(-len(first) // FOLDS))
    sizes = np.bincount(piece)
    # The largest first, dealt back and forth, which leaves the folds nearly equal.
    turns = np.argsort(np.lexsort((np.random.default_rng(0).random(len(sizes)), -sizes))) % (2 * FOLDS)
    fold = np.minimum(turns, 2 * FOLDS - 1 - turns)[piece]
    folds = []
    for number in np.unique(fold):
        seen = np.zeros(nodes, bool)
        seen[first[fold == number]] = seen[second[fold == number]] = True
        folds.append(Fold(np.flatnonzero(~seen[first] & ~seen[second]), np.flatnonzero(fold == number)))
    return folds
