"""Character n-grams in any script, hashed and counted with array operations."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from textkin.runtime.threads import spread

_BITS = 22
COLUMNS = 1 << _BITS
_MIX = np.uint32(0x9E3779B1)
_BLOCK_CHARACTERS = 200_000

# An n-gram is measured in letters' worth, not characters: a syllable says more than a letter, and an ideograph
# more again. So the same bounds give 3 to 4 letters, 2 syllables, or 1 to 2 ideographs.
_LETTER, _SYLLABLE, _IDEOGRAPH = 2, 3, 4
_LEAST, _MOST = 6, 8
_WORTH = np.full(0x110000, _LETTER, np.uint8)
for _first, _last, _worth in (
    (0x1200, 0x139F, _SYLLABLE),  # Ethiopic
    (0x3040, 0x30FF, _SYLLABLE),  # kana
    (0xAC00, 0xD7AF, _IDEOGRAPH),  # Hangul
    (0x3400, 0x9FFF, _IDEOGRAPH),
    (0x1F300, 0x3FFFF, _IDEOGRAPH),  # emoji and rare ideographs
):
    _WORTH[_first : _last + 1] = _worth


def count_grams(folded: Sequence[str]) -> sparse.csr_array:
    """How often each n-gram occurs in each folded text."""
    ends = np.cumsum([len(text) + 2 for text in folded], dtype=np.int64)
    cuts = [0, *(np.flatnonzero(np.diff(ends // _BLOCK_CHARACTERS)) + 1), len(folded)]
    parts = [folded[start:end] for start, end in pairwise(cuts)]
    return sparse.vstack(list(spread(_count, parts)), format="csr")


def _count(folded: Sequence[str]) -> sparse.csr_array:
    codes = np.frombuffer("".join([f" {text} " for text in folded]).encode("utf-32-le"), np.uint32)
    rows = np.repeat(np.arange(len(folded)), [len(text) + 2 for text in folded])
    each = _WORTH[codes]
    hashes, worth, keys = codes * _MIX, each, []
    for size in range(1, _MOST // _LETTER + 1):
        if size > 1:
            hashes = ((hashes ^ (hashes >> 15))[:-1] + codes[size - 1 :]) * _MIX
            worth = worth[:-1] + each[size - 1 :]
        starts = rows[: len(worth)]
        wanted = (worth == _IDEOGRAPH) if size == 1 else (worth >= _LEAST) & (worth <= _MOST)
        wanted &= starts == rows[size - 1 :]
        keys.append((starts[wanted] << _BITS) | (hashes[wanted] >> (32 - _BITS)))
    ordered = np.sort(np.concatenate(keys))
    firsts = np.flatnonzero(np.diff(ordered, prepend=-1))
    found, counts = ordered[firsts], np.diff(firsts, append=len(ordered))
    bounds = np.searchsorted(found, np.arange(len(folded) + 1) << _BITS)
    columns = (found & (COLUMNS - 1)).astype(np.int32)
    return sparse.csr_array(
        (counts.astype(np.float32), columns, bounds.astype(np.int32)), (len(folded), COLUMNS)
    )


def rarity(counts: sparse.csr_array) -> np.ndarray:
    """Each column's inverse document frequency."""
    seen = np.bincount(counts.indices, minlength=counts.shape[1])
    return (np.log((1 + counts.shape[0]) / (1 + np.arange(counts.shape[0] + 1))) + 1).astype(np.float32)[seen]


def weighted(counts: sparse.csr_array, weights: np.ndarray | None) -> sparse.csr_array:
    """Unit rows of TF-IDF. With no `weights`, every column that is present counts the same."""
    values = np.ones_like(counts.data)
    if weights is not None:
        values += np.log(counts.data)
        values *= weights[counts.indices]
    return unit_rows(with_values(counts, values))


def unit_rows(rows: sparse.csr_array) -> sparse.csr_array:
    """Scale the rows to length 1, in place."""
    lengths = np.sqrt(with_values(rows, np.square(rows.data)).sum(axis=1))
    rows.data /= np.repeat(np.maximum(lengths, 1e-12), np.diff(rows.indptr))
    return rows


def sketch(rows: sparse.csr_array, width: int) -> np.ndarray:
    """Fold the columns into a few, with signs, so that dot products stay about the same."""
    values = rows.data * (rows.indices // width % 2 * 2 - 1).astype(np.float32)
    return sparse.csr_array((values, rows.indices % width, rows.indptr), (rows.shape[0], width)).toarray()


def with_values(rows: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """Other values in the same places."""
    return sparse.csr_array((values, rows.indices, rows.indptr), rows.shape)
