"""The n-grams that texts share, counted by matrix products, and chrF and BLEU from such counts.

Give a text a 1 for each n-gram's first occurrence, another for its second, and so on. The product of two such rows
is then the sum of the lesser counts, which is what both metrics call a match.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from textkin.runtime.threads import blocks
from textkin.search.runs import ranges

CHRF_ORDERS, BLEU_ORDERS = 6, 4
_BETA_SQUARED = 4
_BLOCK_CELLS = 2**20


@dataclass(frozen=True)
class Symbols:
    """Texts end to end, as whole numbers from 1 that stand for characters or for words."""

    codes: np.ndarray
    lengths: np.ndarray
    names: Sequence[str] = ()
    """The word that each code stands for."""

    def take(self, rows: np.ndarray) -> "Symbols":
        starts = np.cumsum(self.lengths) - self.lengths
        return Symbols(self.codes[ranges(starts[rows], self.lengths[rows])[1]], self.lengths[rows])

    def totals(self, orders: int) -> np.ndarray:
        """How many n-grams each text has, a row for each n."""
        return np.maximum(self.lengths - np.arange(orders)[:, None], 0)


def characters(texts: Sequence[str]) -> Symbols:
    """Without white space, as chrF reads a text."""
    packed = ["".join(text.split()) for text in texts]
    codes = np.frombuffer("".join(packed).encode("utf-32-le", "surrogatepass"), np.uint32)
    return Symbols(codes.astype(np.int64) + 1, np.fromiter(map(len, packed), np.int64, len(packed)))


def words(texts: Sequence[Sequence[str]]) -> Symbols:
    flat = [word for text in texts for word in text]
    number = {word: code for code, word in enumerate(dict.fromkeys(flat), 1)}
    codes = np.fromiter(map(number.__getitem__, flat), np.int64, len(flat))
    return Symbols(codes, np.fromiter(map(len, texts), np.int64, len(texts)), list(number))


def matches(texts: Symbols, orders: int, first: int = 0, pooled: bool = False) -> np.ndarray:
    """By order, the n-grams that each text before `first` shares with each from there on; or with 0, all with all.

    With `pooled`, the later texts count as one that has each n-gram as often as any of them, as BLEU's references do.
    """
    count = len(texts.lengths)
    found = np.zeros((orders, first or count, 1 if pooled else count - first), np.float32)
    for of, block in _occurrences(texts, orders):
        left, right = block[:, : first or count].T, block[:, first:]
        right = right.max(axis=1, keepdims=True) if pooled else right
        for order, (start, end) in enumerate(pairwise(of.searchsorted(np.arange(orders + 1)).tolist())):
            if start < end:
                found[order] += left[:, start:end] @ right[start:end]
    if not first:
        found.reshape(orders, -1)[:, :: count + 1] = texts.totals(orders)
    return found


def _occurrences(texts: Symbols, orders: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks with a row for each occurrence and a column for each text, after the order of each row."""
    count, step = len(texts.lengths), _BLOCK_CELLS // max(len(texts.lengths), 1) + 1
    of, grams, holders = _repeated_grams(texts, orders) if len(texts.codes) else (texts.codes,) * 3
    for low in range(0, len(of), step):
        high = min(low + step, len(of))
        start, end = grams.searchsorted((low, high))
        cells = (grams[start:end] - low) * count + holders[start:end]
        counts = np.bincount(cells, minlength=(high - low) * count).astype(np.float32).reshape(-1, count)
        most = counts.max(axis=1).astype(np.int64)
        rows, levels = ranges(np.zeros_like(most), most)
        for part in blocks(len(rows), step):
            block = counts[rows[part]] > levels[part, None].astype(np.float32)
            yield of[low + rows[part]], block.astype(np.float32)


def _repeated_grams(texts: Symbols, orders: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order of each n-gram that is seen more than once, and for each sighting, which it is and in which text."""
    count, size = len(texts.lengths), len(texts.codes)
    owners = np.arange(count).repeat(texts.lengths)
    places = np.arange(size) + owners
    rank = (np.bincount(texts.codes) > 0).cumsum()
    padded = np.zeros(size + count + orders, np.int64)
    padded[places] = rank[texts.codes]
    # One sort by the longest n-gram also brings together the equal n-grams of every shorter order.
    order = _keys(padded, int(rank[-1]) + 1, orders)[places].argsort()
    last = padded[places[order] + np.arange(orders)[:, None]]
    new, whole = np.ones((orders, size + 1), bool), last > 0
    new[:, 1:-1] = last[:, 1:] != last[:, :-1]
    for at in range(1, orders):
        new[at] |= new[at - 1]
        whole[at] &= whole[at - 1]
    kept = whole & ~(new[:, :-1] & new[:, 1:])
    of = np.arange(orders).repeat((kept & new[:, :-1]).sum(axis=1))
    return of, new[:, :-1][kept].cumsum() - 1, np.tile(owners[order], (orders, 1))[kept]


def _keys(padded: np.ndarray, base: int, orders: int) -> np.ndarray:
    """A number for the n-gram at each place, which sorts as the n-gram does."""
    size = len(padded) - orders
    keys, bound = padded[:size], base
    for at in range(1, orders):
        if bound * base >= 2**63:
            keys, bound = np.unique(keys, return_inverse=True)[1], size
        keys, bound = keys * base + padded[at : at + size], bound * base
    return keys


def chrf(shared: np.ndarray, own: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """chrF2 from 0 to 100. The first axis is the order, and orders that either text lacks are left out."""
    precision = (shared / np.maximum(own, 1)).sum(axis=0)
    recall = (shared / np.maximum(reference, 1)).sum(axis=0)
    orders = np.minimum((own > 0).sum(axis=0), (reference > 0).sum(axis=0))
    below = (_BETA_SQUARED * precision + recall) * orders
    return 100 * (1 + _BETA_SQUARED) * precision * recall / np.where(below > 0, below, 1)


def bleu(shared: np.ndarray, own: np.ndarray, reference_length: np.ndarray, short: bool = True) -> np.ndarray:
    """BLEU from 0 to 100, with exponential smoothing. With `short`, a text is judged on the orders that it has."""
    missed = shared <= 0
    matched = np.log(np.where(missed, 1, shared), dtype=np.float64) - np.log(2) * (
        missed.cumsum(axis=0) * missed
    )
    logs = ((matched - np.log(np.maximum(own, 1))) * (own > 0)).sum(axis=0)
    orders = (own > 0).sum(axis=0)
    brevity = np.minimum(1 - reference_length / np.maximum(own[0], 1), 0)
    defined = (shared[0] > 0) & (short | (orders == len(own)))
    return 100 * np.exp(logs / np.maximum(orders, 1) + brevity) * defined
