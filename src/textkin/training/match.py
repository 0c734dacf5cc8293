"""Learns `match` from known links: a first pass, a second pass with and without rivals, and the cut."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from itertools import product

import numpy as np

from textkin.evaluation.ranking import Ranking, Truth, f_scores, reciprocal_ranks
from textkin.formats.labels import Links
from textkin.jobs.known import known_in, remember
from textkin.jobs.match import (
    SECOND_PASSES,
    Matches,
    as_matches,
    batches,
    cut,
    is_linked,
    joined,
    score_lists,
    second_pass,
)
from textkin.models.head import Head, linear
from textkin.models.model import Decisions, Model
from textkin.runtime.errors import TextkinError
from textkin.signals.context import ContextSignals
from textkin.signals.lists import Lists, ListSignals
from textkin.signals.named import Rows, Signals, sigmoid
from textkin.signals.sides import Catalogue, QueryTable, numbered
from textkin.training.splits import Fold, split
from textkin.training.stages import Values, keep, stacked
from textkin.training.study import Study, clearly_better

_FIRST = ("static", "spelling", "terms", "aligned", "typical", "size", "trait")
_TITLED = ("title_spelling", "title_aligned", "title_size", "across")
_LONE = ("first", "company")
_RIVALS = (*_LONE, "rivals", "kinship", "tree")
# These are the same all down a list, so trees would learn the training queries by them.
_TELLTALE = ("size.query", "strangeness")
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
    """The candidates of the judged queries and their rivals, in batches. Arrays hold the judged ones, end to end."""

    def __init__(self, table: QueryTable, catalogue: Catalogue, links: Links) -> None:
        self.links, self.judged = links, links.judged[table.wanted[links.judged]]
        self.lists = list(batches(table, self.judged, catalogue))
        self.signals: list[Signals] = [ListSignals(lists) for lists in self.lists]
        self._rows = [
            np.flatnonzero(np.isin(lists.queries.rows[lists.query], self.judged)) for lists in self.lists
        ]
        self.labels = self.gather([is_linked(lists, links) for lists in self.lists]).astype(np.float32)
        self._query = self.gather([lists.queries.rows[lists.query] for lists in self.lists])
        if not self.labels.any():
            raise TextkinError(
                "No link is among its query's candidates, so there is nothing to learn. "
                "Check the ids, the text columns and --within."
            )
        self.folds = [
            Fold(self.judged[fold.train], self.judged[fold.held]) for fold in _branches(table, self.judged)
        ]

    def gather(self, per_batch: list[np.ndarray]) -> np.ndarray:
        parts = [values[rows] for values, rows in zip(per_batch, self._rows, strict=True)]
        return np.concatenate([np.empty(0, bool), *parts])

    def scatter(self, judged: np.ndarray, per_batch: list[np.ndarray]) -> list[np.ndarray]:
        """Put the judged candidates' values in their places among all."""
        parts = np.split(judged, np.cumsum([len(rows) for rows in self._rows])[:-1])
        for values, rows, part in zip(per_batch, self._rows, parts, strict=True):
            values[rows] = part
        return per_batch

    def measure(self, signals: list[Signals], groups: Sequence[str], head: Head) -> Values:
        names = [name for name in signals[0].names(*groups) if not name.endswith(_TELLTALE)]
        return stacked(
            [keep(Rows(each, rows), names, head) for each, rows in zip(signals, self._rows, strict=True)]
        )

    def out_of_fold(self, measure: Callable[[np.ndarray], Values]) -> Values:
        """Measure each fold's candidates knowing only the links of the topics that it trains on."""
        values: Values = {}
        for fold in self.folds:
            held = np.isin(self._query, fold.held)
            values = {
                name: np.where(held, found, values.get(name, found))
                for name, found in measure(fold.train).items()
            }
        return values

    def study(self, head: Head, *copies: Values) -> Study:
        """Grow `head` on one or more measurements of the judged candidates."""
        query, labels = np.tile(self._query, len(copies)), np.tile(self.labels, len(copies))
        folds = [
            Fold(*(np.flatnonzero(np.isin(query, side)) for side in (fold.train, fold.held)))
            for fold in self.folds
        ]
        study = Study(
            head, stacked(copies), labels, np.ones(len(labels)), folds, query, int(self.labels.sum())
        )
        study.grow([name for name in copies[0] if name != head.result])
        return study

    def matches(self, scores: np.ndarray) -> Matches:
        per_batch = self.scatter(scores, [np.zeros(len(lists)) for lists in self.lists])
        return joined([as_matches(*each) for each in zip(self.lists, per_batch, strict=True)])


def _studies(start: Model, found: _Candidates) -> dict[str, Study]:
    titled = any(side.titles is not side.whole for side in (found.lists[0].catalogue, found.lists[0].queries))
    groups = (
        *_FIRST,
        *_TITLED * titled,
        *("meaning", *["title_meaning"] * titled) * start.encoders.contextual,
    )
    first = found.study(start.head("match"), found.measure(found.signals, groups, start.head("match")))
    logits = found.scatter(first.logits, [first.head.logits(signals) for signals in found.signals])

    def measure(
        head: Head,
        more: Sequence[str],
        lists: Iterable[Lists] = found.lists,
        topics: np.ndarray | None = None,
    ) -> Values:
        links = None if topics is None else replace(found.links, judged=topics)
        batches = zip(lists, found.signals, logits, strict=True)
        context: list[Signals] = [
            ContextSignals(*each, links and known_in(each[0], links)) for each in batches
        ]
        return found.measure(context, (*groups, *more), head)

    lone, rivals = start.heads.get("lone", Head((linear({"first.value": 1}),))), start.head("rivals")
    studies = {"match": first, "lone": found.study(lone, measure(lone, _LONE))}
    if any(lists.queries.rivals.any() for lists in found.lists):
        studies["rivals"] = found.study(
            rivals, measure(rivals, _RIVALS), measure(rivals, _RIVALS, map(_scattered, found.lists))
        )
        copies = [
            found.out_of_fold(
                lambda topics, step=step: measure(rivals, (*_RIVALS, "known"), topics=topics[::step])
            )  # type: ignore[misc]
            for step in (1, 3)
        ]
        studies["informed"] = found.study(rivals, *copies)
    return studies


def train_match(start: Model, table: QueryTable, catalogue: Catalogue, links: Links, beta: float) -> Model:
    found = _Candidates(table, catalogue, links)
    truth = Truth(links.queries[links.labels > 0], links.items[links.labels > 0], found.judged)
    studies, count = _studies(start, found), len(found.labels)
    competing = found.gather([second_pass(lists, None) > 0 for lists in found.lists])

    def held_out(name: str) -> Matches:
        logits = studies.get(name, studies["lone"]).logits[:count]
        return found.matches(sigmoid(np.where(competing, logits, studies["lone"].logits).astype(np.float64)))

    def wins(new: Ranking, old: Ranking) -> bool:
        return clearly_better(f_scores(new, truth, beta) - f_scores(old, truth, beta))

    untrained = found.gather(
        [score_lists(start, *each)[0] for each in zip(found.lists, found.signals, strict=True)]
    )
    decisions = replace(start.decisions, beta=beta)
    before, best = (
        _ranking(found.matches(untrained), decisions),
        _best_cut(held_out("rivals"), truth, decisions),
    )
    rankings = {"untrained": before, "trained": _ranking(held_out("rivals"), best)}
    heads = {name: head for name, head in start.heads.items() if name in ("match", *SECOND_PASSES)}
    model = Model(start.name, start.encoders.pinned(), heads, decisions, "match", start.memory)
    if wins(rankings["trained"], before):
        informed = _ranking(held_out("informed"), best)
        if "informed" in studies and wins(informed, rankings["trained"]):
            rankings["informed"] = informed
        else:
            studies.pop("informed", None)
        heads = {"rivals": heads["rivals"]} | {name: study.head for name, study in studies.items()}
        memory = (
            remember(table, catalogue, replace(links, judged=found.judged)) if "informed" in heads else None
        )
        model = replace(model, heads=heads, decisions=best, memory=memory)
        stages = list(
            dict.fromkeys([*(kind for study in studies.values() for kind in study.kept), "the cut"])
        )
    else:
        rankings["trained"], stages = before, []
    figures = {name: _figures(ranking, truth, beta) for name, ranking in rankings.items()}
    return replace(
        model,
        validation={"labels": len(truth.queries), "folds": len(found.folds), "stages": stages, **figures},
    )


def _ranking(matches: Matches, decisions: Decisions) -> Ranking:
    return Ranking(matches.queries, matches.items, matches.scores, cut(matches, decisions))


def _best_cut(matches: Matches, truth: Truth, start: Decisions) -> Decisions:
    grid = product((1, 0.7, 1.4, 0.5, 2), dict.fromkeys((start.floor, 0, 0.05, 0.2, 0.35, 0.5)))
    options = [replace(start, recall_weight=weight, floor=floor) for weight, floor in grid]
    return max(options, key=lambda each: f_scores(_ranking(matches, each), truth, start.beta).mean())


def _figures(ranking: Ranking, truth: Truth, beta: float) -> dict[str, float]:
    found = {
        f"f{beta:g}": f_scores(ranking, truth, beta).mean(),
        "mrr": np.nanmean(reciprocal_ranks(ranking, truth)),
    }
    return {name: round(float(value), 4) for name, value in found.items()}
