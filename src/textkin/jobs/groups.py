"""Groups texts around kept ones, so that weak links cannot chain."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Links:
    """Pairs that passed the threshold, each given once."""

    left: np.ndarray
    right: np.ndarray
    scores: np.ndarray


def group(links: Links, sizes: np.ndarray, first_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each text, the kept text that it joins, or itself, and their score.

    A text joins only one that it is linked to. Those linked to the most are kept first, where a text counts for
    its size, and the earlier wins a tie. No two kept texts are linked.
    """
    count = len(sizes)
    one, other = np.concatenate([links.left, links.right]), np.concatenate([links.right, links.left])
    scores = np.tile(links.scores, 2)
    support = np.round(sizes + np.bincount(one, sizes[other] * scores, count), 6)
    by_text = np.argsort(one, kind="stable")
    neighbours, bounds = other[by_text], np.searchsorted(one[by_text], np.arange(count + 1))
    kept = np.ones(count, bool)
    turns = np.lexsort((first_rows, -support))
    for text in turns[np.diff(bounds)[turns] > 0].tolist():
        if kept[text]:
            kept[neighbours[bounds[text] : bounds[text + 1]]] = False
    offers = np.flatnonzero(kept[other])
    leaders, likeness, appeal = np.arange(count), np.ones(count), scores[offers]
    for _ in range(2):
        ranked = offers[np.lexsort((first_rows[other[offers]], -appeal, one[offers]))]
        best = ranked[np.diff(one[ranked], prepend=-1) > 0]
        leaders[one[best]], likeness[one[best]] = other[best], scores[best]
        # A text that is linked to several kept ones then moves to the group that holds most of its links.
        keys, ties = np.unique(one * count + leaders[other], return_inverse=True)
        appeal = np.bincount(ties, scores)[np.searchsorted(keys, one[offers] * count + other[offers])]
    return leaders, likeness
