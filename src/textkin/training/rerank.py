"""Learns a linear head over the hypotheses' signals, for the expected BLEU or chrF of its choices."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import minimize

from textkin.encoders.parts import Part
from textkin.evaluation.bootstrap import compare
from textkin.evaluation.translation import Counts, count
from textkin.formats.hypotheses import Sentence
from textkin.jobs.rerank import CONSENSUS, DECODER, barred, bound, chosen_rows, rerank_head, weights_of
from textkin.models.head import Head, linear
from textkin.models.model import Decisions, Model
from textkin.runtime.progress import progress
from textkin.runtime.threads import spread
from textkin.signals.hypotheses import HypothesisSignals
from textkin.training.expected import Objective
from textkin.training.splits import Fold, split

# Penalties on the squared weights of standardised signals, in points of the metric.
_PENALTIES = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)
_STEPS = 40
# A change is taken only if so few resamples of the held-out sentences see no gain from it.
_DOUBT = 0.1
FEWEST_SENTENCES = 20
# A rarer feature cannot be judged by cross-validation.
_FEWEST_LISTS = 5
_MOST_FEATURES = 300
_MOST_SYSTEMS = 32
_BARRED = -1e6


class Tuning:
    """Lists with references, the model that training starts from, and the folds that judge what it learns."""

    def __init__(
        self, sentences: list[Sentence], inputs: Sequence[str], start: Model, metric: str, tokenizer: str
    ) -> None:
        self.sentences, self.start, self.tokenizer = sentences, start, tokenizer
        self._start_encoders = bound(start, sentences, inputs)
        encoders = replace(start.encoders, statistics=None, cross=None, parts={"given": _given(sentences)})
        self.signals = HypothesisSignals(sentences, encoders)
        self.objective = Objective(count(metric, sentences, tokenizer), self.signals.sizes)
        self.scored = bool(self.signals["decoder.score"].any())

    @cached_property
    def folds(self) -> list[Fold]:
        """A sentence that is repeated stays in one fold."""
        keys = [sentence.source or sentence.references[0] for sentence in self.sentences]
        number = {key: at for at, key in enumerate(dict.fromkeys(keys))}
        nodes = np.array([number[key] for key in keys])
        return [fold for fold in split(nodes, nodes) if len(fold.train)]

    @property
    def learnable(self) -> bool:
        held = sum(len(fold.held) for fold in self.folds)
        return held == len(self.sentences) >= FEWEST_SENTENCES and self.signals.sizes.max() > 1

    @property
    def anchor(self) -> dict[str, float]:
        """The weights that a penalty draws a head back to."""
        return {"decoder.score": 1.0} if self.scored else weights_of(CONSENSUS)

    def untrained(self) -> np.ndarray:
        head = rerank_head(self.start)
        own = self.signals if head is CONSENSUS else HypothesisSignals(self.sentences, self._start_encoders)
        return chosen_rows(own, head)


def _given(sentences: list[Sentence]) -> Part:
    found = [each for sentence in sentences for each in sentence.hypotheses if each.text.strip()]
    layouts = {each.names for each in found}
    lists = Counter(
        name
        for sentence in sentences
        for name in {name for layout in {each.names for each in sentence.hypotheses} for name in layout}
    )
    common = sorted(
        (name for name in lists if lists[name] >= _FEWEST_LISTS), key=lambda name: (-lists[name], name)
    )
    systems = list(dict.fromkeys(each.system for s in sentences for each in s.hypotheses if each.system))
    settings = {
        "features": common[:_MOST_FEATURES],
        "required": [name for name in common[:_MOST_FEATURES] if all(name in layout for layout in layouts)],
        "scored": any(each.score is not None for each in found),
        "systems": systems if 1 < len(systems) <= _MOST_SYSTEMS else [],
    }
    return Part("given", settings)


@dataclass(frozen=True)
class Extra:
    """One more signal, measured on each sentence by a part that had not learned from that sentence."""

    signal: str
    values: np.ndarray
    forced: bool = False


class _Trial:
    """A set of signals, standardised within lists, and the heads that can be fitted over it."""

    def __init__(self, tuning: Tuning, columns: dict[str, np.ndarray]) -> None:
        self._tuning, self.columns, objective = tuning, columns, tuning.objective
        rows = objective.centred(np.column_stack(list(columns.values())))
        spreads = rows.std(axis=0)
        varied = spreads > 1e-9
        self.names = [name for name, kept in zip(columns, varied, strict=True) if kept]
        self._scales, self._rows = spreads[varied], rows[:, varied] / spreads[varied]
        anchor = np.array([tuning.anchor.get(name, 0) for name in self.names]) * self._scales
        self._anchor = anchor / (np.std(self._rows @ anchor) or 1)
        self._barred = barred(tuning.signals) * _BARRED

    def path(self, lists: np.ndarray, penalty: float) -> list[np.ndarray]:
        """The weights at the start and after each step."""
        objective, rows = self._tuning.objective.only(lists), self._tuning.objective.rows(lists)
        values, out = self._rows[rows], self._barred[rows]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            gain, slopes = objective.expected(values @ weights + out)
            moved = weights - self._anchor
            return penalty * (moved @ moved) - gain, 2 * penalty * moved - slopes @ values

        found = [self._anchor]
        if self.names:
            options = {"maxiter": _STEPS, "maxfun": 2 * _STEPS, "ftol": 1e-6}
            minimize(loss, self._anchor, jac=True, method="L-BFGS-B", options=options, callback=found.append)
        return found

    def paths(self, penalty: float) -> list[list[np.ndarray]]:
        return list(spread(lambda fold: self.path(fold.train, penalty), self._tuning.folds))

    def chosen(self, weights: np.ndarray) -> np.ndarray:
        return self._tuning.objective.chosen(self._rows @ weights + self._barred)

    def held_out(self, paths: list[list[np.ndarray]], step: int = _STEPS) -> np.ndarray:
        """Each sentence's choice by the head that did not learn from it."""
        found = np.zeros(len(self._tuning.sentences), np.int64)
        for fold, path in zip(self._tuning.folds, paths, strict=True):
            found[fold.held] = self.chosen(path[: step + 1][-1])[fold.held]
        return found

    def head(self, weights: np.ndarray) -> Head:
        return Head((linear(dict(zip(self.names, (weights / self._scales).tolist(), strict=True))),))


def train_rerank(tuning: Tuning, extra: Extra | None = None) -> Model:
    """The better of the decoder's order and the starting model, unless a learned head clearly beats both."""
    counts, start, signals = tuning.objective.counts, tuning.start, tuning.signals
    fixed = {"decoder": chosen_rows(signals, DECODER), "untrained": tuning.untrained()}
    kept = max(fixed, key=lambda name: counts.of(fixed[name]))
    figures = {name: counts.of(rows) for name, rows in fixed.items()}
    report: dict[str, Any] = {
        "sentences": len(tuning.sentences),
        "metric": counts.metric,
        "tokenize": tuning.tokenizer,
    }
    head, encoders = DECODER, replace(signals.encoders, parts={})
    if kept == "untrained":
        head, encoders = rerank_head(start), start.encoders if start.job == "rerank" else encoders
    if tuning.learnable:
        trial, penalty, paths, report["optional"] = _search(tuning, extra)
        held, final = trial.held_out(paths), trial.path(np.arange(len(tuning.sentences)), penalty)
        figures["learned"] = counts.of(held)
        curve = [
            {
                "step": step,
                "train": counts.of(trial.chosen(weights)),
                "held_out": counts.of(trial.held_out(paths, step)),
            }
            for step, weights in enumerate(final[:-1])
        ]
        last = {
            "step": len(curve),
            "train": counts.of(trial.chosen(final[-1])),
            "held_out": figures["learned"],
        }
        report |= {"penalty": penalty, "curves": {"head": [*curve, last]}}
        if _clearly_better(counts, held, fixed[kept]) or (extra and extra.forced and trial.names):
            kept, head, encoders = "learned", trial.head(final[-1]), signals.encoders
            # Pinning opens the encoder, which a head that does not read it must never need.
            encoders = encoders.pinned() if "meaning.cosine" in trial.names else encoders
    report |= {"kept": kept, "held_out": figures}
    return Model("in memory", encoders, {"rerank": head}, Decisions(), "rerank", None, report)


def _search(
    tuning: Tuning, extra: Extra | None
) -> tuple[_Trial, float, list[list[np.ndarray]], dict[str, Any]]:
    """Choose the penalty, and then add each costly signal that earns its place."""
    signals, counts = tuning.signals, tuning.objective.counts
    sourced = tuning.sentences[0].source is not None
    names = [
        *signals.names("consensus", "length", "given", *["source"] * sourced),
        "decoder.score",
        "decoder.gap",
    ]
    trial, fitted = _Trial(tuning, {name: signals[name] for name in names}), []
    with progress("Cross-validating", len(_PENALTIES), "penalties") as advance:
        for penalty in _PENALTIES:
            fitted.append(trial.paths(penalty))
            advance(1)
    # The figure of one penalty is noisy, so its neighbours have a say.
    reached = np.pad([counts.of(trial.held_out(paths)) for paths in fitted], 1, "edge")
    best = int(np.convolve(reached, [1, 2, 1], "valid").argmax())
    penalty, paths, tried = _PENALTIES[best], fitted[best], {}
    optional = (
        [Extra("meaning.cosine", signals["meaning.cosine"])]
        if sourced and signals.encoders.contextual
        else []
    )
    for each in (*optional, *filter(None, [extra])):
        wider = _Trial(tuning, trial.columns | {each.signal: each.values})
        others = wider.paths(penalty)
        before, after = trial.held_out(paths), wider.held_out(others)
        taken = each.forced or _clearly_better(counts, after, before)
        tried[each.signal] = {"without": counts.of(before), "with": counts.of(after), "taken": taken}
        trial, paths = (wider, others) if taken else (trial, paths)
    return trial, penalty, paths, tried


def _clearly_better(counts: Counts, chosen: np.ndarray, other: np.ndarray) -> bool:
    found = compare(counts.system(chosen), counts.system(other), len(chosen))[counts.metric]
    return found.gain.value > 0 and found.no_gain <= _DOUBT
