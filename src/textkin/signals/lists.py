"""Signals of each candidate in a query's list: how alike they are, and how that stands beside the rest."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from textkin.encoders.background import pooled_meaning
from textkin.search.nearest import candidates
from textkin.search.products import pair_products
from textkin.search.runs import Standing, distinct_values, members
from textkin.signals.alignment import align
from textkin.signals.named import Group, Rows, Signals
from textkin.signals.sides import Blend, Catalogue, Queries, numbered
from textkin.signals.stored import measurer

# A list is summed up by its best few.
_LEADERS = 10
# Each item also names its closest topics, in a curriculum large enough for that to mean something.
_CLAIMS = 3
_CLAIMS_FROM = 50


@dataclass(frozen=True)
class Lists:
    """Candidates as positions in `queries` and `catalogue`, sorted by query."""

    queries: Queries
    catalogue: Catalogue
    query: np.ndarray
    item: np.ndarray

    def __len__(self) -> int:
        return len(self.query)

    def product(self, view: str, item_view: str | None = None) -> np.ndarray:
        return pair_products(
            self.queries.view(view), self.query, self.catalogue.view(item_view or view), self.item
        )


def find_lists(queries: Queries, catalogue: Catalogue, depth: int) -> Lists:
    views = [*catalogue.dense_views, "spelling"]
    searches = [(queries.view(view), catalogue.view(view), depth) for view in views]
    stride, query, item = len(catalogue), *candidates(searches, queries.groups, catalogue.groups)
    keys = [query * stride + item]
    for topics in members(queries.curricula).values() if queries.rivals.any() else ():
        if len(topics) >= _CLAIMS_FROM:
            query, item = _claims(queries, topics, catalogue, depth)
            keys.append(query * stride + item)
    return Lists(queries, catalogue, *np.divmod(distinct_values(np.concatenate(keys)), stride))


def _claims(
    queries: Queries, topics: np.ndarray, catalogue: Catalogue, depth: int
) -> tuple[np.ndarray, np.ndarray]:
    """The search in reverse, for one curriculum: an item that is close to no topic still belongs to its closest."""
    asking, items = (side.view(catalogue.dense_views[0]) for side in (queries, catalogue))
    item, topic = candidates([(items, asking[topics], _CLAIMS)], catalogue.groups, queries.groups[topics])
    best = Standing(pair_products(asking, topics[topic], items, item), topic).rank < depth
    return topics[topic[best]], item[best]


def standing(values: np.ndarray, query: np.ndarray, missing: float = 0.0) -> Group:
    """A value beside the others in its list. A short list is read as if the rest were unrelated."""
    found = Standing(values, query)
    leaders = found.top(_LEADERS, missing)
    best, usual = leaders[:, 0][query], leaders.mean(axis=1)[query]
    return {
        "value": values,
        "gap": values - best,
        "lead": np.maximum(values - leaders[:, 1][query], 0),
        "excess": values - usual,
        "relative": np.clip((values - usual) / (leaders.std(axis=1)[query] + 0.02), -6, 6),
        "rank": np.log1p(np.minimum(found.rank, 3 * _LEADERS)),
    }


class ListSignals(Signals):
    """With `title_` before it, a group reads each side's first text column alone."""

    def __init__(self, lists: Lists) -> None:
        super().__init__()
        self._lists, self._queries, self._catalogue = lists, lists.queries, lists.catalogue

    def measure(self, group: str) -> Group:
        if part := self._catalogue.encoders.parts.get(group):
            return measurer(part, "of_lists")(part, self._lists, self)
        kind = group.removeprefix("title_")
        if kind != group and all(side.titles is side.whole for side in (self._queries, self._catalogue)):
            return self.group(kind)
        if kind in ("spelling", "terms", "static"):
            cosines = self._lists.product(group)
            return {**standing(cosines, self._lists.query), "exact": cosines > 0.9999}
        if kind == "across":
            return standing(self._lists.product("title_spelling", "spelling"), self._lists.query)
        return self._method(kind)(group.removesuffix(kind))

    def only(self, rows: np.ndarray) -> Signals:
        return _Few(
            self, rows, replace(self._lists, query=self._lists.query[rows], item=self._lists.item[rows])
        )

    def _blends(self, prefix: str) -> list[tuple[Blend, np.ndarray]]:
        """Each side's texts, and the place among them of each candidate's own."""
        blends = [side.titles if prefix else side.whole for side in (self._queries, self._catalogue)]
        return [
            (blend, blend.own[rows])
            for blend, rows in zip(blends, (self._lists.query, self._lists.item), strict=True)
        ]

    def _meaning(self, prefix: str) -> Group:
        backgrounds = enumerate(self._catalogue.encoders.backgrounds, 1)
        cosines = np.array(
            [each.rescale(self._lists.product(f"{prefix}meaning_{at}")) for at, each in backgrounds]
        )
        of_query, of_item = (np.array(blend.texts.strangeness)[:, own] for blend, own in self._blends(prefix))
        # The query's strangeness alone, so that one encoder's order within a list stays that of its cosine.
        cosine, strangeness = pooled_meaning(cosines, of_query)
        return {
            **standing(cosine, self._lists.query),
            "strangeness": strangeness,
            "item_strangeness": of_item.min(axis=0),
            **{f"cosine_{number}": values for number, values in enumerate(cosines, 1)},
        }

    def _aligned(self, prefix: str) -> Group:
        query, terms = (
            self._lists.query,
            [side.view(f"{prefix}terms") for side in (self._queries, self._catalogue)],
        )
        forward, back = align(
            terms[0], query, terms[1], self._lists.item, self._catalogue.encoders.static.table
        )
        return standing(forward, query) | {
            f"back_{name}": values for name, values in standing(back, query).items()
        }

    def _typical(self, _: str) -> Group:
        """How much nearer than its list's other items each is to the catalogue's centre, and so to any query."""
        query, typical = self._lists.query, self._catalogue.typicality[self._lists.item]
        return {"excess": typical - (np.bincount(query, typical) / np.maximum(np.bincount(query), 1))[query]}

    def _trait(self, _: str) -> Group:
        """The item's kind, as a number for trees to split on. It is 0 where the catalogue has none."""
        names, places = numbered(self._catalogue.kinds)
        return {
            "kind": np.array([zlib.crc32(name.encode()) % 10_000 for name in names])[places][self._lists.item]
        }

    def _size(self, prefix: str) -> Group:
        query, item = (np.log(blend.texts.gram_counts[own]) for blend, own in self._blends(prefix))
        return {"query": query, "item": item}


class _Few(Rows):
    """Some candidates, which alone are shown to the cross-encoder."""

    def __init__(self, signals: Signals, rows: np.ndarray, lists: Lists) -> None:
        super().__init__(signals, rows)
        self._lists = lists

    def measure(self, group: str) -> Group:
        if group != "cross":
            return super().measure(group)
        queries, items = (side.whole for side in (self._lists.queries, self._lists.catalogue))
        left = [queries.texts.texts[at] for at in queries.own[self._lists.query]]
        right = [items.texts.texts[at] for at in items.own[self._lists.item]]
        return {"logit": items.texts.crossed(left, right)}
