"""Each query's nearest items, found in blocks so that no queries x items matrix is ever held."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from textkin.encoders.lexical import with_values
from textkin.runtime.progress import progress
from textkin.runtime.threads import blocks, spread, thread_count
from textkin.search.products import Vectors, take
from textkin.search.runs import distinct_values, members, sum_in_run

_ITEM_BLOCK = 16_384
# Unit vectors rounded to this grid have products that float32 holds exactly. The neighbours are then the same
# whichever kernel the BLAS picks for a block, and so whatever other queries are in it.
_GRID = 2048
# A sparse query follows its rarest columns until they have led to this many items. The commonest n-grams cost
# the most and say the least, and the signals count them afterwards.
_POSTINGS = 20_000

Found = tuple[np.ndarray, np.ndarray]


def candidates(
    searches: Sequence[tuple[Vectors, Vectors, int]],
    query_groups: np.ndarray,
    item_groups: np.ndarray,
    postings: int = _POSTINGS,
) -> Found:
    """The union of each `(queries, items, k)` search within groups, as positions sorted by query and item."""
    keys, stride = [np.empty(0, np.int64)], len(item_groups)
    items_of = members(item_groups)
    for group, asking in members(query_groups).items():
        among = items_of.get(group, keys[0])
        if len(among) <= max(k for _, _, k in searches):
            keys.append((asking[:, None] * stride + among).ravel())
            continue
        for queries, items, k in searches:
            rows, columns = nearest(take(queries, asking), take(items, among), k, postings)
            keys.append(asking[rows] * stride + among[columns])
    return np.divmod(distinct_values(np.concatenate(keys)), max(stride, 1))


def nearest(queries: Vectors, items: Vectors, k: int, postings: int = _POSTINGS) -> Found:
    """Up to `k` items with the greatest dot product for each query, as positions in no set order."""
    search = _DenseSearch(items) if isinstance(items, np.ndarray) else _SparseSearch(items, postings)
    parts, found = blocks(queries.shape[0], search.BLOCK), []
    with progress("Searching", queries.shape[0], "texts") as advance:
        for part, (rows, columns) in zip(
            parts, spread(lambda part: search(queries[part], k), parts), strict=True
        ):
            found.append((rows + part.start, columns))
            advance(part.stop - part.start)
    return np.concatenate([rows for rows, _ in found]), np.concatenate([columns for _, columns in found])


class _DenseSearch:
    BLOCK = 256

    def __init__(self, items: np.ndarray) -> None:
        self._items = items * _GRID
        np.rint(self._items, out=self._items)

    def __call__(self, queries: np.ndarray, k: int) -> Found:
        queries = np.rint(queries * -_GRID)
        columns, distances = [], []
        for part in blocks(len(self._items), _ITEM_BLOCK):
            block = queries @ self._items[part].T
            best = _smallest(block, k)
            columns.append(best + part.start)
            distances.append(np.take_along_axis(block, best, axis=1))
        best = np.take_along_axis(np.hstack(columns), _smallest(np.hstack(distances), k), axis=1)
        return np.repeat(np.arange(len(best)), best.shape[1]), best.ravel()


def _smallest(table: np.ndarray, k: int) -> np.ndarray:
    return np.argpartition(table, min(k, table.shape[1]) - 1, axis=1)[:, :k]


class _SparseSearch:
    # Each call to the library copies the postings, so the calls must be few.
    BLOCK = 4096

    def __init__(self, items: sparse.csr_array, budget: int) -> None:
        self._budget, self._threads = budget, thread_count()
        self._postings = sparse.csr_matrix(items.T)
        self._sizes = np.diff(self._postings.indptr)

    def __call__(self, queries: sparse.csr_array, k: int) -> Found:
        from sparse_dot_topn import _has_openmp_support, sp_matmul_topn

        rows = np.repeat(np.arange(queries.shape[0]), np.diff(queries.indptr))
        sizes = self._sizes[queries.indices]
        order = np.argsort((rows << 32) + sizes, kind="stable")
        followed = np.empty(len(order), bool)
        followed[order] = sum_in_run(sizes[order], rows) - sizes[order] < self._budget
        pruned = sparse.csr_matrix(with_values(queries, queries.data * followed), copy=True)
        pruned.eliminate_zeros()
        # It keeps the interpreter lock, so only its own threads can share the work.
        found = sp_matmul_topn(
            pruned, self._postings, k, n_threads=self._threads if _has_openmp_support else 1
        ).tocoo()
        return found.row.astype(np.int64), found.col.astype(np.int64)
