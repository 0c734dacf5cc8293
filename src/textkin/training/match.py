"""Learns `match` from known links: a first pass, a second pass with and without rivals, and the cut."""

from copy import copy
from dataclasses import replace
from itertools import product

import numpy as np

from textkin.evaluation.ranking import Ranking, Truth, f_scores, reciprocal_ranks
from textkin.formats.labels import Links
from textkin.jobs.match import Matches, as_matches, batches, cut, is_linked, joined, score_lists
from textkin.models.head import Head, linear
from textkin.models.model import Decisions, Model
from textkin.runtime.errors import TextkinError
from textkin.signals.context import ContextSignals
from textkin.signals.lists import Lists, ListSignals
from textkin.signals.named import Rows, Signals, sigmoid
from textkin.signals.sides import Catalogue, QueryTable, numbered
from textkin.training.splits import Fold, split
from textkin.training.stages import keep, stacked
from textkin.training.study import Study, clearly_better

_FIRST = ("static", "spelling", "terms", "aligned", "typical", "size", "trait")
_TITLED = ("title_spelling", "title_aligned", "title_size", "across")
_LONE = ("first", "company")
_RIVALS = (*_LONE, "rivals", "tree")
# A curriculum is also shown cut into this many, so that the head knows one that covers little of the catalogue.
_SPLITS = 8


def _branches(table: QueryTable, judged: np.ndarray) -> list[Fold]:
    """Folds of the judged queries. Siblings stay together, as do a topic and its parent, and equal texts."""
    above = table.tree.above(judged)
    text = numbered([table.wording.whole[row] for row in judged])[1]
    # In a flat list under one root, that root is no branch to keep whole.
    rooted = (above < 0) | (np.bincount(above + 1)[above + 1] > len(judged) / 4)
    return split(judged, np.where(rooted, len(table.tree.parents) + text, above))


def _scattered(lists: Lists) -> Lists:
    """The same candidates, with each curriculum's topics dealt at random into several."""
    queries = copy(lists.queries)
    parts = queries.curricula * _SPLITS + np.random.default_rng(0).integers(_SPLITS, size=len(queries))
    _, queries.curricula, sizes = np.unique(parts, return_inverse=True, return_counts=True)
    queries.rivals = sizes[queries.curricula] - 1
    return replace(lists, queries=queries)


class _Candidates:
    """The candidates of the judged queries and their rivals, in batches."""

    def __init__(self, table: QueryTable, catalogue: Catalogue, links: Links) -> None:
        self.judged = links.judged[table.wanted[links.judged]]
        self.lists = list(batches(table, self.judged, catalogue))
        self.signals = [ListSignals(lists) for lists in self.lists]
        self.rows = [np.flatnonzero(np.isin(lists.queries.rows[lists.query], self.judged)) for lists in self.lists]
        self.labels = self.gather([is_linked(lists, links) for lists in self.lists]).astype(np.float32)
        self.query = self.gather([lists.queries.rows[lists.query] for lists in self.lists])
        if not self.labels.any():
            raise TextkinError("No link is among its query's candidates, so there is nothing to learn. Check the ids, the text columns and --within.")
        self._folds = _branches(table, self.judged)

    def gather(self, per_batch: list[np.ndarray]) -> np.ndarray:
        """The judged candidates' values."""
        return np.concatenate([np.empty(0, bool), *(values[rows] for values, rows in zip(per_batch, self.rows, strict=True))])

    def scatter(self, judged: np.ndarray, per_batch: list[np.ndarray]) -> list[np.ndarray]:
        """Put the judged candidates' values in their places."""
        parts = np.split(judged, np.cumsum([len(rows) for rows in self.rows])[:-1])
        for values, rows, part in zip(per_batch, self.rows, parts, strict=True):
            values[rows] = part
        return per_batch

    def study(self, head: Head, copies: list[list[Signals]], groups: tuple[str, ...], vectors: tuple[str, ...] = ()) -> Study:
        """Grow `head` on one or more copies of the judged candidates, each with signals for every batch."""
        names, vector_names = copies[0][0].names(*groups), copies[0][0].names(*vectors)
        values = stacked([keep(Rows(signals, rows), names + vector_names, head) for each in copies for signals, rows in zip(each, self.rows, strict=True)])
        query, labels = np.tile(self.query, len(copies)), np.tile(self.labels, len(copies))
        folds = [Fold(*(np.flatnonzero(np.isin(query, self.judged[side])) for side in (fold.train, fold.held))) for fold in self._folds]
        study = Study(head, values, labels, np.ones(len(labels)), folds, query, int(self.labels.sum()))
        study.grow(names, vector_names)
        return study

    def matches(self, per_batch: list[np.ndarray]) -> Matches:
        return joined([as_matches(lists, scores) for lists, scores in zip(self.lists, per_batch, strict=True)])


def train_match(start: Model, table: QueryTable, catalogue: Catalogue, links: Links, beta: float) -> Model:
    found = _Candidates(table, catalogue, links)
    titled = any(side.titles is not side.whole for side in (catalogue, found.lists[0].queries))
    groups = (*_FIRST, *_TITLED * titled, *("meaning", *["title_meaning"] * titled) * start.encoders.contextual)
    untrained = [score_lists(start, *each)[0] for each in zip(found.lists, found.signals, strict=True)]
    first = found.study(start.head("match"), [found.signals], groups, VECTORS)
    logits = found.scatter(first.logits, [first.head.logits(signals) for signals in found.signals])

    def context(lists: list[Lists]) -> list[Signals]:
        return [ContextSignals(*each) for each in zip(lists, found.signals, logits, strict=True)]

    whole, count = context(found.lists), len(found.labels)
    lone = found.study(start.heads.get("lone", Head((linear({"first.value": 1}),))), [whole], groups + _LONE)
    heads, held_out = {"match": first.head, "lone": lone.head, "rivals": start.head("rivals")}, lone.logits
    stages = {"first pass": first.kept, "lone": lone.kept}
    if (competing := found.gather([lists.queries.rivals[lists.query] > 0 for lists in found.lists])).any():
        rivals = found.study(heads["rivals"], [whole, context(list(map(_scattered, found.lists)))], groups + _RIVALS)
        heads["rivals"], stages["rivals"] = rivals.head, rivals.kept
        held_out = np.where(competing, rivals.logits[:count], held_out)
    truth = Truth(links.queries[links.labels > 0], links.items[links.labels > 0], found.judged)
    matches = found.matches(found.scatter(sigmoid(held_out), [np.zeros(len(lists)) for lists in found.lists]))
    kept = replace(start.decisions, beta=beta)
    decisions = _best_cut(matches, truth, kept)
    before, after = _ranking(found.matches(untrained), kept), _ranking(matches, decisions)
    if not clearly_better(f_scores(after, truth, beta) - f_scores(before, truth, beta)):
        heads, decisions, after, stages = {name: start.heads[name] for name in heads if name in start.heads}, kept, before, {}
    validation = {
        "labels": len(truth.queries),
        "folds": len(first.folds),
        "stages": [f"{name}: {', '.join(kinds)}" for name, kinds in stages.items() if kinds] or ["the cut"] * bool(stages),
        "untrained": _figures(before, truth, beta),
        "trained": _figures(after, truth, beta),
    }
    return Model(start.name, start.encoders.pinned(), heads, decisions, "match", validation)


def _ranking(matches: Matches, decisions: Decisions) -> Ranking:
    return Ranking(matches.queries, matches.items, matches.scores, cut(matches, decisions))


def _best_cut(matches: Matches, truth: Truth, start: Decisions) -> Decisions:
    grid = product((1, 0.7, 1.4, 0.5, 2), dict.fromkeys((start.floor, 0, 0.05, 0.2, 0.35, 0.5)))
    options = [replace(start, recall_weight=weight, floor=floor) for weight, floor in grid]
    return max(options, key=lambda each: f_scores(_ranking(matches, each), truth, start.beta).mean())


def _figures(ranking: Ranking, truth: Truth, beta: float) -> dict[str, float]:
    found = {f"f{beta:g}": f_scores(ranking, truth, beta).mean(), "mrr": np.nanmean(reciprocal_ranks(ranking, truth))}
    return {name: round(float(value), 4) for name, value in found.items()}


VECTORS = ()
