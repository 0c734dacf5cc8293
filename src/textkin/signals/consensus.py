"""Minimum-Bayes-risk consensus: how well each hypothesis would score if the others were its references."""

import re
from collections.abc import Sequence

import numpy as np

from textkin.runtime.threads import blocks
from textkin.signals import overlap
from textkin.signals.overlap import BLEU_ORDERS, CHRF_ORDERS, Symbols

# Up to this many distinct texts all vote. Past it an even sample does, so that time grows only with the length.
MOST_VOTERS, _SAMPLE = 1024, 256
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uff65"
_PUNCTUATION = r"!-/:-@\[-`{-~¡«»¿،؛؟।\u2010-\u205e"
_WORD = re.compile(rf"[^\s{_PUNCTUATION}{_UNSPACED}]+|\S")


def split_tokens(text: str) -> list[str]:
    """Words and punctuation marks, or single characters in a script without spaces."""
    return _WORD.findall(text)


def pairwise_chrf(texts: Sequence[str]) -> np.ndarray:
    """The chrF of each row's text against each column's, as sacrebleu gives it."""
    return _pairwise("chrf", overlap.characters(texts), 0)


def consensus(metric: str, symbols: Symbols, votes: np.ndarray) -> np.ndarray:
    """Each text's mean score against the texts, for each column of weights in `votes`.

    The symbols are characters for "chrf", and words for "bleu".
    """
    if len(votes) < 2:
        return 100 * _shares(votes)
    if len(votes) <= MOST_VOTERS:
        return _pairwise(metric, symbols, 0) @ _shares(votes)
    weights = _shares(_shares(votes).sum(axis=1))
    drawn = np.searchsorted(np.cumsum(weights), (np.arange(_SAMPLE) + 0.5) / _SAMPLE)
    voters, times = np.unique(drawn, return_counts=True)
    shares = _shares(votes[voters] * (times / weights[voters])[:, None])
    parts = []
    for block in blocks(len(votes), _SAMPLE):
        rows = np.arange(block.start, block.stop)
        parts.append(_pairwise(metric, symbols.take(np.append(rows, voters)), len(rows)) @ shares)
    return np.vstack(parts)


def _pairwise(metric: str, symbols: Symbols, first: int) -> np.ndarray:
    orders = CHRF_ORDERS if metric == "chrf" else BLEU_ORDERS
    shared, totals = overlap.matches(symbols, orders, first), symbols.totals(orders)
    if metric == "chrf":
        return overlap.chrf(shared, totals[:, : first or None, None], totals[:, None, first:])
    return overlap.bleu(shared, totals[:, : first or None, None], symbols.lengths[None, first:])


def _shares(votes: np.ndarray) -> np.ndarray:
    return votes / np.maximum(votes.sum(axis=0), 1e-300)
