"""The evaluation of scored pairs: related, or duplicate."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from textkin.evaluation import plots
from textkin.evaluation.bootstrap import Measure, System, estimate
from textkin.evaluation.metrics import best_threshold
from textkin.evaluation.result import MISTAKES_SHOWN, MODEL, THRESHOLDS, Evaluation, Mistakes, Texts
from textkin.evaluation.weighted import Decided, Levels, Scored
from textkin.runtime.errors import TextkinError


def evaluate_pairs(
    task: Literal["related", "duplicate"],
    labels: ArrayLike,
    scores: ArrayLike,
    *,
    baselines: dict[str, np.ndarray],
    threshold: float | None,
    by: Sequence[str] | None,
    texts: Texts,
    importance: dict[str, float],
    signature: dict[str, str],
) -> Evaluation:
    """Judge scores against labels. Duplicates are decided at `threshold`, or at 0.5 if there is none."""
    scored = {name: Scored(labels, values) for name, values in ({MODEL: scores} | baselines).items()}
    model = scored[MODEL]
    if task == "related":
        estimates = estimate({name: _related(pairs) for name, pairs in scored.items()}, len(model.labels), by)
        drawn = [plots.scatter(name, pairs) for name, pairs in scored.items()]
        return Evaluation(task, estimates, importance, signature, drawn, _misplaced(model, texts))

    if len(odd := np.setdiff1d(model.labels, [0, 1])):
        raise TextkinError(f"Duplicate labels must be 0 or 1, not {odd[0]:g}. For grades, evaluate related.")
    threshold = 0.5 if threshold is None else threshold
    cuts = {MODEL: threshold} | {
        name: best_threshold(labels, scored[name].scores, "f1") for name in baselines
    }
    # Compared in the scores' own precision, as the jobs compare them.
    chosen = np.asarray(scores) >= threshold
    systems = {MODEL: _duplicate(model, chosen, probabilities=True)}
    for name in baselines:
        decisions = None if math.isnan(cuts[name]) else scored[name].scores >= cuts[name]
        systems[name] = _duplicate(scored[name], decisions, probabilities=False)
    return Evaluation(
        task,
        estimate(systems, len(model.labels), by),
        importance,
        signature,
        [plots.roc(scored), plots.precision_recall(scored), plots.calibration(MODEL, model)],
        _misjudged(model, chosen, texts),
        {name: {"threshold": cut} for name, cut in cuts.items()},
        [_threshold_row(model.labels, np.asarray(scores), at) for at in sorted({*THRESHOLDS, threshold})],
    )


def _related(pairs: Scored) -> System:
    def system(rows: np.ndarray) -> Measure:
        part = Scored(pairs.labels[rows], pairs.scores[rows])
        return lambda weights: {"spearman": part.spearman(weights), "pearson": part.pearson(weights)}

    return system


def _duplicate(pairs: Scored, chosen: np.ndarray | None, *, probabilities: bool) -> System:
    def system(rows: np.ndarray) -> Measure:
        part = Scored(pairs.labels[rows], pairs.scores[rows])
        decisions = None if chosen is None else chosen[rows]

        def measure(weights: np.ndarray) -> dict[str, np.ndarray]:
            figures = dict(zip(("auc", "average_precision"), part.areas(weights), strict=True))
            if decisions is not None:
                figures |= _decision_figures(Decided(part.labels, decisions, weights))
            if probabilities:
                figures["log_loss"] = part.log_loss(weights)
                figures["calibration_error"] = part.calibration_error(weights)
            return figures

        return measure

    return system


def _decision_figures(decided: Decided) -> dict[str, np.ndarray]:
    return {
        "f1": decided.f_score(1),
        "precision": decided.precision(),
        "recall": decided.recall(),
        "accuracy": decided.accuracy(),
    }


def _threshold_row(labels: np.ndarray, scores: np.ndarray, threshold: float) -> dict[str, float]:
    decided = Decided(labels, scores >= threshold)
    figures = {name: float(value) for name, value in _decision_figures(decided).items()}
    return {"threshold": threshold, "chosen": int(decided.chosen), **figures}


def _misjudged(pairs: Scored, chosen: np.ndarray, texts: Texts) -> list[Mistakes]:
    true = pairs.labels == 1
    kinds = [
        ("False matches", chosen & ~true, pairs.scores),
        ("Missed matches", true & ~chosen, -pairs.scores),
    ]
    return [
        Mistakes(
            title, int(wrong.sum()), ("Text", "Other text", "Score"), _worst(wrong, how, texts, pairs.scores)
        )
        for title, wrong, how in kinds
    ]


def _misplaced(pairs: Scored, texts: Texts) -> list[Mistakes]:
    # Labels come on any scale, so a mistake is a difference in rank.
    rise = Levels(pairs.labels).ranks(pairs.once) - pairs.levels.ranks(pairs.once)
    columns = ("Text", "Other text", "Score", "Label")
    return [
        Mistakes(title, None, columns, _worst(gap > 0, gap, texts, pairs.scores, pairs.labels))
        for title, gap in [("Scored too high", rise), ("Scored too low", -rise)]
    ]


def _worst(wrong: np.ndarray, badness: np.ndarray, texts: Texts, *numbers: np.ndarray) -> list[tuple]:
    rows = np.flatnonzero(wrong)
    rows = rows[np.argsort(-badness[rows], kind="stable")[:MISTAKES_SHOWN]]
    return [(texts[0][row], texts[1][row], *(float(each[row]) for each in numbers)) for row in rows.tolist()]
