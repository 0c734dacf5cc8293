"""The n-grams that texts share, counted by matrix products, and chrF and BLEU from such counts.

Give a text a 1 for each n-gram's first occurrence, another for its second, and so on. The product of two such rows
is then the sum of the lesser counts, which is what both metrics call a match.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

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
    """By order, the n-grams that each text shares with each of the texts from `first` on.

    With `pooled`, those count as one text that has each n-gram as often as any of them, as BLEU's references do.
    """
    count = len(texts.lengths)
    found = np.zeros((orders, count, 1 if pooled else count - first), np.float32)
    for order, block in _occurrences(texts, orders):
        found[order] += block.T @ (
            block[:, first:].max(axis=1, keepdims=True) if pooled else block[:, first:]
        )
    if not pooled:
        found[:, np.arange(first, count), np.arange(count - first)] = texts.totals(orders)[:, first:]
    return found


def _occurrences(texts: Symbols, orders: int) -> Iterator[tuple[int, np.ndarray]]:
    """Blocks with a row for each occurrence and a column for each text. An n-gram seen once matches nothing."""
    count, size = len(texts.lengths), len(texts.codes)
    if not size:
        return
    owners = np.repeat(np.arange(count), texts.lengths)
    places = np.arange(size) + owners
    rank = np.cumsum(np.bincount(texts.codes) > 0)
    padded = np.zeros(size + count + orders, np.int64)
    padded[places] = rank[texts.codes]
    # One sort by the longest n-gram also brings together the equal n-grams of every shorter order.
    order = np.argsort(_keys(padded, int(rank[-1]) + 1, orders)[places])
    places, owners = places[order], owners[order]
    new, whole = np.zeros(size + 1, bool), np.ones(size, bool)
    new[0] = new[-1] = True
    for at in range(orders):
        last = padded[at:][places]
        new[1:-1] |= last[1:] != last[:-1]
        whole &= last > 0
        kept = whole & ~(new[:-1] & new[1:])
        grams, holders = np.cumsum(new[:-1][kept]) - 1, owners[kept]
        if not len(grams):
            return
        cuts = np.searchsorted(grams, np.arange(0, grams[-1] + 1, _BLOCK_CELLS // count + 1))
        for start, end in pairwise([*cuts, len(grams)]):
            cells = (grams[start:end] - grams[start]) * count + holders[start:end]
            counts = np.bincount(cells, minlength=(grams[end - 1] - grams[start] + 1) * count)
            for block in _layers(counts.astype(np.float32).reshape(-1, count)):
                yield at, block


def _layers(counts: np.ndarray) -> Iterator[np.ndarray]:
    """For each n-gram and each k, whether a text has it more than k times."""
    most = counts.max(axis=1).astype(np.int64)
    rows, levels = ranges(np.zeros_like(most), most)
    step = _BLOCK_CELLS // counts.shape[1] + 1
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        yield (counts[rows[part]] > levels[part, None].astype(np.float32)).astype(np.float32)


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
    logs, halvings = np.zeros(shared.shape[1:]), np.zeros(shared.shape[1:])
    for found, total in zip(shared, own, strict=True):
        halvings += found <= 0
        matched = np.log(np.where(found > 0, found, 1)) - np.log(2) * halvings * (found <= 0)
        logs += (matched - np.log(np.maximum(total, 1))) * (total > 0)
    orders = (own > 0).sum(axis=0)
    brevity = np.minimum(1 - reference_length / np.maximum(own[0], 1), 0)
    defined = (shared[0] > 0) & (short | (orders == len(own)))
    return 100 * np.exp(logs / np.maximum(orders, 1) + brevity) * defined
