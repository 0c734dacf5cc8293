"""Dot products of chosen rows, for dense and sparse vectors alike."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from textkin.runtime.threads import blocks, spread

Vectors: TypeAlias = np.ndarray | sparse.csr_array

# Small enough that the gathered rows stay in a core's cache.
_BLOCK_VALUES = 200_000


def take(vectors: Vectors, rows: np.ndarray) -> Vectors:
    """Those rows, with no copy if they are all the rows in order."""
    return vectors if np.array_equal(rows, np.arange(vectors.shape[0])) else vectors[rows]


def pair_products(left: Vectors, rows: np.ndarray, right: Vectors, columns: np.ndarray) -> np.ndarray:
    """`left[rows[i]] . right[columns[i]]` for each `i`. No result depends on its neighbours, even in rounding."""

    def products(part: slice) -> np.ndarray:
        first, second = left[rows[part]], right[columns[part]]
        if isinstance(first, np.ndarray):
            return np.einsum("ij,ij->i", first, second)
        return first.multiply(second).sum(axis=1)

    width = left.size / max(left.shape[0], 1) + right.size / max(right.shape[0], 1)
    parts = blocks(len(rows), int(_BLOCK_VALUES / (width + 1)) + 1)
    return np.concatenate([np.empty(0, np.float32), *spread(products, parts)])
