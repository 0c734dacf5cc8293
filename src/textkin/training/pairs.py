"""Learns `related` or `duplicate` from labelled pairs."""

from dataclasses import replace
from importlib.resources import files
from itertools import combinations

import numpy as np

from textkin.encoders.statistics import gather_statistics
from textkin.evaluation import metrics
from textkin.models.head import linear
from textkin.models.model import Model
from textkin.signals.named import sigmoid
from textkin.signals.pairs import PairSignals, read_pairs
from textkin.training.splits import split
from textkin.training.stages import measure_pairs
from textkin.training.study import Study

_SIGNALS = ("static", "spelling", "rarity", "size", "words")
# Which way a change runs matters to sameness, and which spellings occur matters to relatedness.
_VECTORS = {
    "duplicate": ("change.", "vectors."),
    "related": ("change.sum", "change.shared", "vectors.distance", "vectors.middle", "grams."),
}


def _steadying_pairs() -> tuple[list[str], list[str], np.ndarray]:
    """Translations and unrelated sentences, which labels seldom cover and training must not unlearn."""
    lines = files(__package__).joinpath("translations.tsv").read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines]
    same = [pair for row in rows for pair in combinations(row, 2)]
    unrelated = [
        (row[0], text) for row, other in zip(rows, [*rows[1:], rows[0]], strict=True) for text in other
    ]
    left, right = map(list, zip(*same, *unrelated, strict=True))
    return left, right, np.repeat([0.95, 0.02], [len(same), len(unrelated)])


def train_pairs(
    start: Model,
    task: str,
    left: list[str],
    right: list[str],
    labels: np.ndarray,
    metric: str | None,
    positive_rate: float | None,
) -> Model:
    """For pairs with no blank text, and labels from 0 to 1."""
    count, extra = len(labels), _steadying_pairs()
    pairs = read_pairs(left + extra[0], right + extra[1], start.encoders)
    # A model that is trained further keeps the statistics that its stages were fitted with.
    encoders = replace(
        start.encoders, statistics=start.encoders.statistics or gather_statistics(pairs.texts.grams)
    )
    pairs.texts.encoders = encoders
    sample = PairSignals(pairs[:1])
    signals = sample.names(*["meaning"] * encoders.contextual, *_SIGNALS)
    vectors = [name for name in sample.names("change", "vectors", "grams") if name.startswith(_VECTORS[task])]
    head = start.head(task)
    values = measure_pairs(pairs, signals + vectors, head)
    before = values[head.result]
    weights = np.append(np.ones(count), np.full(len(extra[0]), np.clip(count / 5000, 0.3, 2)))
    folds = split(pairs.left[:count], pairs.right[:count])
    # Static vectors cannot see a translation, so there the steadying pairs only keep the scores that they had.
    study = Study(
        head,
        values,
        np.append(labels, extra[2] if encoders.contextual else sigmoid(before[count:])),
        weights,
        folds,
        np.arange(len(pairs)),
        count,
    )
    study.grow(signals, vectors)
    untrained, trained = (_figures(task, labels, logits[:count]) for logits in (before, study.logits))
    # A better loss can come with a worse order. Recalibrating alone leaves the order as it was.
    order = "spearman" if task == "related" else "auc"
    if trained[order] <= untrained[order]:
        study.rewind()
        trained = _figures(task, labels, study.logits[:count]) | {order: untrained[order]}
    validation = {
        "labels": count,
        "folds": len(folds),
        "stages": study.kept,
        "untrained": untrained,
        "trained": trained,
    }
    uses_statistics = set(study.kept) - {"recalibration"}
    model = Model(
        start.name,
        (encoders if uses_statistics else start.encoders).pinned(),
        {task: study.head},
        start.decisions,
        task,
        None,
        validation,
    )
    if task == "duplicate" and (study.kept or metric or positive_rate):
        return _decided(model, study.logits[:count], float(labels.mean()), metric, positive_rate)
    return model


def _figures(task: str, labels: np.ndarray, logits: np.ndarray) -> dict[str, float]:
    scores = sigmoid(logits.astype(np.float64))
    if task == "related":
        found = {"spearman": metrics.spearman(labels, scores), "pearson": metrics.pearson(labels, scores)}
    else:
        found = {
            "auc": metrics.auc(labels, scores),
            "log_loss": metrics.log_loss(labels, scores),
            "accuracy": metrics.accuracy(labels, scores >= 0.5),
        }
    return {name: round(float(np.nan_to_num(value)), 4) for name, value in found.items()}


def _decided(
    model: Model, logits: np.ndarray, rate: float, metric: str | None, positive_rate: float | None
) -> Model:
    """Move the probabilities to the rate expected in use, and choose the thresholds for it."""
    head, wanted = model.head("duplicate"), positive_rate or rate
    shift = float(np.log(wanted / (1 - wanted) * (1 - rate) / rate))
    if shift:
        head = head.then(linear({head.result: 1}, shift))
    # Each pair stands for a duplicate and a non-duplicate in proportion to its probability. That is far steadier
    # than its one label when labels are few, and the same when they are many.
    scores = np.sort(sigmoid(logits.astype(np.float64)))[::-1]
    yes, no = scores * wanted / rate, (1 - scores) * (1 - wanted) / (1 - rate)

    def best(name: str) -> float:
        """For calibrated probabilities the best threshold is a half for accuracy, and F / (1 + beta²) for F-beta."""
        if name == "accuracy":
            return 0.5
        return round(
            float(np.max(np.cumsum(yes) / (metrics.beta_of(name) ** 2 * yes.sum() + np.cumsum(yes + no)))), 3
        )

    # Unless told what to maximise, merging favours precision: a wrong merge loses a row.
    decisions = replace(
        model.decisions,
        threshold=best(metric or "accuracy"),
        dedupe_threshold=best(metric) if metric else max(best("f0.5"), 0.5),
    )
    return replace(model, heads={"duplicate": head}, decisions=decisions)
