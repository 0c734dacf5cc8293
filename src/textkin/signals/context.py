"""Second-pass signals: a candidate beside the query's other likely items, and beside the query's rivals."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from textkin.search.products import Vectors, pair_products
from textkin.search.runs import Standing
from textkin.signals.lists import Lists, standing
from textkin.signals.named import Group, Signals, sigmoid

# The first-pass logit of a pair that is on no list.
_UNLISTED = -9.0
_CERTAIN = 6.0


def _first(lists: Lists, logits: np.ndarray) -> Group:
    expected = np.bincount(lists.query, sigmoid(logits))[lists.query]
    return {**standing(logits, lists.query, _UNLISTED), "expected": np.log(expected + 0.05)}


def _likeness(
    vectors: Vectors, owner: np.ndarray, row: np.ndarray, weights: np.ndarray, ordinary: float
) -> np.ndarray:
    """Each row's mean cosine with the other rows that have the same owner, by weight."""
    held = sparse.csr_array((weights, (owner, row)), (owner.max(initial=0) + 1, vectors.shape[0]), np.float32)
    own = held[owner, row]
    sums, others = pair_products(held @ vectors, owner, vectors, row) - own, held.sum(axis=1)[owner] - own
    return (sums - ordinary * others) / (1 - ordinary) / (others + 0.05)


def _item_likeness(lists: Lists, owner: np.ndarray, weights: np.ndarray) -> np.ndarray:
    catalogue = lists.catalogue
    return _likeness(catalogue.view(catalogue.dense_views[0]), owner, lists.item, weights, catalogue.ordinary)


def _company(lists: Lists, logits: np.ndarray) -> Group:
    return standing(_item_likeness(lists, lists.query, sigmoid(logits)), lists.query)


def _against(logits: np.ndarray, keys: np.ndarray) -> Group:
    """A candidate beside the others that have its key."""
    _, contest = np.unique(keys, return_inverse=True)
    found = Standing(logits, contest)
    first, second = found.top(2, _UNLISTED).T
    odds = np.exp(np.clip(logits, -30, 30).astype(np.float64))
    best = np.where(found.rank == 0, second[contest], first[contest])
    return {
        "margin": logits - best,
        "best": best,
        "rank": np.log1p(found.rank),
        "share": odds / np.bincount(contest, odds)[contest],
        "crowd": np.log(np.bincount(contest)[contest]),
    }


def _contests(lists: Lists) -> np.ndarray:
    """A key for each item in each curriculum. Topics with subtopics compete apart, so no parent rivals its child."""
    queries = lists.queries
    return (queries.curricula * 2 + queries.has_subtopics)[lists.query] * len(lists.catalogue) + lists.item


def _rivals(lists: Lists, logits: np.ndarray) -> Group:
    """Only the queries of one curriculum compete for an item."""
    queries, catalogue = lists.queries, lists.catalogue
    found = _against(logits, _contests(lists))
    share = found["share"]
    density = (queries.rivals + 1) / np.append(np.bincount(catalogue.groups), 1)[queries.groups]
    return {
        **found,
        "log_share": np.log(share + 1e-3),
        "won": np.log(np.bincount(lists.query, share)[lists.query] + 0.1),
        "density": np.log(np.clip(density, 0.002, 1))[lists.query],
        **{
            f"order_{name}": values
            for name, values in standing(np.log(share + 1e-3) + logits, lists.query, 2 * _UNLISTED).items()
        },
        "company": _item_likeness(lists, lists.query, share * np.sqrt(sigmoid(logits))),
    }


def _kinship(lists: Lists, logits: np.ndarray) -> np.ndarray:
    """How like the query is to the rivals that want the item. Topics that say the same may share their items."""
    vectors = lists.queries.view(lists.catalogue.dense_views[0])
    contest = np.unique(_contests(lists), return_inverse=True)[1]
    return _likeness(vectors, contest, lists.query, sigmoid(logits) ** 2, lists.catalogue.ordinary)


def _tree(lists: Lists, logits: np.ndarray) -> Group:
    """Contests and company among siblings and cousins, and the same item's logit one level up and down."""
    tree, stride = lists.queries.tree, len(lists.catalogue)
    topic = lists.queries.rows[lists.query]
    parent = np.where(tree.above(topic) < 0, topic, tree.above(topic))
    grandparent = np.where(tree.above(parent) < 0, parent, tree.above(parent))
    curriculum = lists.queries.curricula[lists.query]
    share = _against(logits, _contests(lists))["share"]
    found: Group = {}
    for name, ancestor in (("siblings", parent), ("cousins", grandparent)):
        branch = np.unique(curriculum * len(tree.parents) + ancestor, return_inverse=True)[1]
        keys = branch * stride + lists.item
        found |= {f"{name}_{signal}": values for signal, values in _against(logits, keys).items()}
        contest = np.unique(keys, return_inverse=True)[1]
        found[f"{name}_hold"] = np.bincount(contest, share)[contest]
        found[f"{name}_company"] = _item_likeness(lists, branch, share * np.sqrt(sigmoid(logits)))
    # Keyed by curriculum too: a topic that does not compete must not be seen by those that do.
    own, above = (
        (curriculum * (len(tree.parents) + 1) + node) * stride + lists.item
        for node in (topic, tree.above(topic))
    )
    return {**found, "parent": _best_with(own, logits, above), "children": _best_with(above, logits, own)}


def _best_with(keys: np.ndarray, logits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The greatest logit that has each wanted key."""
    known, places = np.unique(np.concatenate([keys, wanted]), return_inverse=True)
    best = np.full(len(known), _UNLISTED, np.float32)
    np.maximum.at(best, places[: len(keys)], logits)
    return best[places[len(keys) :]]


_GROUPS: dict[str, Callable[[Lists, np.ndarray], Group]] = {
    "first": _first,
    "company": _company,
    "rivals": _rivals,
    "tree": _tree,
    "kinship": lambda lists, logits: {"value": _kinship(lists, logits)},
}


@dataclass(frozen=True)
class Known:
    """What is already known of some topics in a `Lists`: which they are, and their links as positions."""

    topics: np.ndarray
    query: np.ndarray
    item: np.ndarray

    def share(self, lists: Lists) -> np.ndarray:
        """For each candidate, the share of its curriculum's topics that are known."""
        curricula = lists.queries.curricula
        return (np.bincount(curricula, self.topics) / np.maximum(np.bincount(curricula), 1))[
            curricula[lists.query]
        ]


class ContextSignals(Signals):
    """These groups, from the first pass's logits, together with all that the first pass could read.

    A `known` topic competes with its true links, for certain, in place of its candidates.
    """

    def __init__(
        self, lists: Lists, first_pass: Signals, logits: np.ndarray, known: Known | None = None
    ) -> None:
        super().__init__()
        self._first_pass, self._count = first_pass, len(lists)
        self._share = known.share(lists) if known else np.zeros(len(lists))
        if known:
            logits = np.append(
                np.where(known.topics[lists.query], _UNLISTED, logits), np.full(len(known.query), _CERTAIN)
            )
            lists = replace(
                lists, query=np.append(lists.query, known.query), item=np.append(lists.item, known.item)
            )
        self._lists, self._logits = lists, logits.astype(np.float32)

    def measure(self, group: str) -> Group:
        if group == "known":
            return {"share": self._share}
        if group not in _GROUPS:
            return self._first_pass.group(group)
        return {
            name: values[: self._count] for name, values in _GROUPS[group](self._lists, self._logits).items()
        }
