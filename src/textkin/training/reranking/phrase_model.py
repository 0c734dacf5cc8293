"""From a parallel corpus and n-best lists to a stored phrase model, and a head that may read its score."""

import gzip
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from textkin.encoders.parts import Part
from textkin.formats.phrase_table import PhraseTable, phrase_table_lines
from textkin.jobs.rerank import CONSENSUS
from textkin.models.model import Model
from textkin.runtime.errors import TextkinError
from textkin.runtime.progress import counted, note, progress
from textkin.signals.stored.phrases import Phrases, count_words, phrase_words, read_phrases
from textkin.training.reranking.head import Extra, train_rerank
from textkin.training.reranking.lists import FEWEST_SENTENCES, Tuning
from textkin.training.reranking.phrases import Problem, Watch, Weights, lbfgs, pretrained, sgd
from textkin.training.reranking.topics import word_topics
from textkin.training.sitting import sitting
from textkin.training.splits import Fold

# Where they are left to the data: the spread of the decoder's logits, and the phrase score's as a share of that.
_LOGIT_SPREAD, _SCORE_SHARE = 2.0, 0.3

Optimiser = Callable[[Problem, Weights, int, Watch], None]


@dataclass(frozen=True)
class TranslationData:
    tuning: Tuning
    corpus: list[tuple[str, str]]
    table: PhraseTable | None


def train_phrase_model(data: TranslationData, settings: Mapping[str, Any]) -> Model:
    """The model holds the network even where its head does not read it."""
    tuning = data.tuning
    if not tuning.learnable:
        raise TextkinError(
            f"cptm needs lists for at least {FEWEST_SENTENCES} different sentences, to have some to hold out."
        )
    seen = Counter(word for pair in data.corpus for side in pair for word in phrase_words(side))
    vocabulary = {word: at for at, (word, _) in enumerate(seen.most_common(settings["words"]))}
    phrases, split = read_phrases(tuning.sentences, data.table, vocabulary)
    if not phrases.words.nnz:
        raise TextkinError("The corpus has no word in common with the lists or their source. Check --corpus.")
    note(
        f"Found the phrase pairs of {split:,} of {counted(phrases.uses.shape[0], 'hypothesis', 'hypotheses')}."
        if split
        else "The lists have no phrase marks or alignments, and no table gave any, so a sentence is one phrase."
    )
    start = _starting_weights(data.corpus, vocabulary, settings)
    problem = _problem(tuning, phrases, start, settings)
    optimise: Optimiser = (
        lbfgs
        if settings["optimiser"] == "lbfgs"
        else partial(sgd, rate=settings["rate"], seed=settings["seed"])
    )
    epochs, held_out, curve = _validated(problem, start, tuning.folds, optimise, settings)
    first, second = _finished(problem, start, epochs, optimise)
    model = train_rerank(tuning, Extra("phrases.score", held_out, settings["force"]))

    files = {"words.txt": "\n".join(vocabulary).encode(errors="backslashreplace")}
    if data.table:
        files["table.gz"] = gzip.compress("\n".join(phrase_table_lines(data.table)).encode(), 3, mtime=0)
    marked = any(each.alignment for sentence in tuning.sentences for each in sentence.hypotheses)
    part = Part("phrases", {"marked": marked}, {"W1": first, "W2": second}, files)
    # A starting model that is kept has its weight on its own network.
    parts = {"phrases": part, **model.encoders.parts}
    report = {
        **model.validation,
        "phrases": {
            "epochs": epochs,
            "smoothing": problem.smoothing,
            "weight": problem.weight,
            "split": split,
        },
        "curves": {**model.validation["curves"], "phrases": curve},
    }
    return replace(model, encoders=replace(model.encoders, parts=parts), validation=report)


def _starting_weights(
    corpus: list[tuple[str, str]], vocabulary: dict[str, int], settings: Mapping[str, Any]
) -> Weights:
    sources, targets = (count_words(side, vocabulary) for side in zip(*corpus, strict=True))
    topics = word_topics(sources + targets, settings["topics"], settings["passes"], settings["seed"])
    start = topics, np.eye(settings["topics"], dtype=np.float32)
    return pretrained(sources, targets, start, settings["pretrain"], settings["seed"], _deadline(0.3))


def _problem(tuning: Tuning, phrases: Phrases, start: Weights, settings: Mapping[str, Any]) -> Problem:
    signals, objective = tuning.signals, tuning.objective
    if settings["gain"] == "sentence":
        objective = replace(objective, gains=objective.counts.sentence())

    def spread(values: np.ndarray) -> float:
        sizes = np.abs(objective.centred(values))
        return float(np.median(sizes[sizes > 1e-9])) if (sizes > 1e-9).any() else 1.0

    base = signals["decoder.score"] if tuning.scored else CONSENSUS.logits(signals).astype(np.float64)
    problem = Problem(phrases, objective, base, settings["smoothing"], settings["weight"])
    if settings["smoothing"] is None:
        problem = replace(problem, smoothing=_LOGIT_SPREAD / spread(base))
    if settings["weight"] is None:
        problem = replace(problem, weight=_SCORE_SHARE * spread(base) / spread(problem.scores(start)))
    return problem


def _validated(
    problem: Problem, start: Weights, folds: list[Fold], optimise: Optimiser, settings: Mapping[str, Any]
) -> tuple[int, np.ndarray, list[dict[str, float]]]:
    """The best number of epochs, each sentence's scores by the network that had not seen it, and the curve."""
    runs = []
    with progress("Training the phrase model", len(folds), "folds") as advance:
        for done, fold in enumerate(folds):
            runs.append(
                _fold_run(problem, start, fold, optimise, settings, _deadline(1 / (len(folds) + 2 - done)))
            )
            advance(1)
    objective, curve, scores = problem.objective, [], []
    for epoch in range(max(map(len, runs))):
        held, trained = np.empty(len(problem.base)), np.zeros_like(objective.counts.rows[0])
        for fold, run in zip(folds, runs, strict=True):
            rows, own = objective.rows(fold.held), run[: epoch + 1][-1]
            held[rows] = own[rows]
            trained += objective.counts.rows[objective.chosen(problem.totals(own))[fold.train]].sum(axis=0)
        reached = objective.reached(problem.totals(held))
        curve.append({"step": epoch, "train": float(objective.counts.corpus(trained)), "held_out": reached})
        scores.append(held)
    best = int(np.argmax([point["held_out"] for point in curve]))
    return best, scores[best], curve


def _fold_run(
    problem: Problem,
    start: Weights,
    fold: Fold,
    optimise: Optimiser,
    settings: Mapping[str, Any],
    deadline: float,
) -> list[np.ndarray]:
    """Every hypothesis's score at the start and after each epoch, until the held-out sentences stop gaining."""
    held, rows = problem.objective.only(fold.held), problem.objective.rows(fold.held)
    scores, reached = [], []

    def watch(weights: Weights) -> bool:
        scores.append(problem.scores(weights))
        reached.append(held.reached(problem.totals(scores[-1])[rows]))
        return len(reached) - 1 - np.argmax(reached) < settings["patience"] and time.monotonic() < deadline

    if watch(start) and settings["epochs"]:
        optimise(problem.only(fold.train), start, settings["epochs"], watch)
    return scores


def _finished(problem: Problem, start: Weights, epochs: int, optimise: Optimiser) -> Weights:
    latest = [start]

    def watch(weights: Weights) -> bool:
        latest[0] = weights[0].copy(), weights[1].copy()
        return True

    if epochs:
        optimise(problem, start, epochs, watch)
    return latest[0]


def _deadline(share: float) -> float:
    with sitting() as current:
        return time.monotonic() + current.seconds(share)
