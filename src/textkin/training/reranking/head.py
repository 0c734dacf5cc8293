"""Learns `rerank`: tries heads by cross-validation, and keeps one only if it clearly helps."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from scipy.ndimage import convolve1d

from textkin.evaluation.bootstrap import compare
from textkin.evaluation.translation import Counts
from textkin.jobs.rerank import DECODER, chosen_rows, rerank_head
from textkin.models.model import Decisions, Model
from textkin.runtime.progress import progress
from textkin.training.reranking.lists import Tuning
from textkin.training.reranking.preference import Trial

# On the squared weights of standardised signals, in points of the metric.
_PENALTIES = (1.0, 0.2, 0.04, 0.008, 0.0016)
# A change is taken only if so few resamples of the held-out sentences see no gain from it.
_DOUBT = 0.1


@dataclass(frozen=True)
class Extra:
    """One more signal, measured on each sentence by a part that had not learned from that sentence."""

    signal: str
    values: np.ndarray
    forced: bool = False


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
        report |= {"penalty": penalty, "curves": {"head": _curve(counts, trial, final, paths)}}
        if _clearly_better(counts, held, fixed[kept]) or (extra and extra.forced and trial.names):
            kept, head, encoders = "learned", trial.head(final[-1]), signals.encoders
            # Pinning opens the encoder, which a head that does not read it must never need.
            encoders = encoders.pinned() if "meaning.cosine" in trial.names else encoders
    report |= {"kept": kept, "held_out": figures}
    return Model("in memory", encoders, {"rerank": head}, Decisions(), "rerank", None, report)


def _search(
    tuning: Tuning, extra: Extra | None
) -> tuple[Trial, float, list[list[np.ndarray]], dict[str, Any]]:
    """Choose the penalty and how many signals to read, and then add each costly signal that earns its place."""
    signals, counts = tuning.signals, tuning.objective.counts
    sourced = tuning.sentences[0].source is not None
    narrow = [*tuning.anchor, *signals.names("given")]
    wide = [*narrow, *signals.names("consensus", "length", *["source"] * sourced), "decoder.gap"]
    trials = [Trial(tuning, {name: signals[name] for name in names}) for names in (narrow, wide)]
    fitted = []
    with progress("Cross-validating", len(trials) * len(_PENALTIES), "heads") as advance:
        for trial, penalty in product(trials, _PENALTIES):
            fitted.append((trial, penalty, trial.paths(penalty)))
            advance(1)
    reached = np.reshape([counts.of(trial.held_out(paths)) for trial, _, paths in fitted], (len(trials), -1))
    # The figure of one penalty is noisy, so its neighbours have a say.
    trial, penalty, paths = fitted[convolve1d(reached, [1, 2, 1], mode="nearest").argmax()]
    tried = {}
    optional = (
        [Extra("meaning.cosine", signals["meaning.cosine"])]
        if sourced and signals.encoders.contextual
        else []
    )
    for each in (*optional, *filter(None, [extra])):
        wider = Trial(tuning, trial.columns | {each.signal: each.values})
        others = wider.paths(penalty)
        before, after = trial.held_out(paths), wider.held_out(others)
        taken = each.forced or _clearly_better(counts, after, before)
        tried[each.signal] = {"without": counts.of(before), "with": counts.of(after), "taken": taken}
        trial, paths = (wider, others) if taken else (trial, paths)
    return trial, penalty, paths, tried


def _curve(
    counts: Counts, trial: Trial, final: list[np.ndarray], paths: list[list[np.ndarray]]
) -> list[dict[str, float]]:
    """A fit that has ended keeps its last weights."""
    return [
        {
            "step": step,
            "train": counts.of(trial.chosen(final[: step + 1][-1])),
            "held_out": counts.of(trial.held_out(paths, step)),
        }
        for step in range(max(map(len, [final, *paths])))
    ]


def _clearly_better(counts: Counts, chosen: np.ndarray, other: np.ndarray) -> bool:
    found = compare(counts.system(chosen), counts.system(other), len(chosen))[counts.metric]
    return found.gain.value > 0 and found.no_gain <= _DOUBT
