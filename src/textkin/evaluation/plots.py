"""The points of the report's plots, few enough to keep the page small."""

from dataclasses import dataclass, field

import numpy as np

from textkin.evaluation.bootstrap import SEED
from textkin.evaluation.weighted import Levels, Scored, ratio

_CURVE_POINTS = 300
_CLOUD_POINTS = 1200
_TREND_POINTS = 10

Points = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Plot:
    """Lines and dots, each under the name of its system."""

    title: str
    caption: str
    x_name: str
    y_name: str
    lines: dict[str, Points]
    dots: dict[str, Points] = field(default_factory=dict)
    diagonal: bool = False
    x_range: tuple[float, float] = (0, 1)
    y_range: tuple[float, float] = (0, 1)


def roc(systems: dict[str, Scored]) -> Plot:
    lines = {}
    for name, pairs in systems.items():
        right, wrong = pairs.sweep(pairs.once)
        lines[name] = _thinned(ratio(wrong, wrong[-1]), ratio(right, right[-1]))
    caption = "Nearer the top left is better."
    return Plot("ROC", caption, "False positive rate", "True positive rate", lines, diagonal=True)


def precision_recall(systems: dict[str, Scored], links: int | None = None) -> Plot:
    """`links` counts the true cases, where some were never scored."""
    lines = {}
    for name, pairs in systems.items():
        right, wrong = pairs.sweep(pairs.once)
        lines[name] = _thinned(ratio(right, links or right[-1]), ratio(right, right + wrong))
    return Plot("Precision and recall", "Nearer the top right is better.", "Recall", "Precision", lines)


def calibration(name: str, pairs: Scored) -> Plot:
    points = {name: _means(pairs.bins, pairs.scores, pairs.labels)}
    caption = "On the diagonal, a score is a probability."
    return Plot("Calibration", caption, "Mean score", "Share that are true", points, points, diagonal=True)


def scatter(name: str, pairs: Scored) -> Plot:
    labels, scores, count = pairs.labels, pairs.scores, len(pairs.labels)
    rows = np.random.default_rng(SEED).permutation(count)[:_CLOUD_POINTS]
    tenths = Levels(np.floor(Levels(labels).ranks(pairs.once) * _TREND_POINTS / max(count, 1)))
    return Plot(
        f"{name.capitalize()} against label",
        f"{len(rows):,} of the pairs, and the mean score of all.",
        "Label",
        "Score",
        {name: _means(tenths, labels, scores)},
        {name: (labels[rows], scores[rows])},
        x_range=_range(labels),
        y_range=_range(scores),
    )


def choice_against_first(name: str, first: np.ndarray, chosen: np.ndarray) -> Plot:
    rows = np.random.default_rng(SEED).permutation(len(first))[:_CLOUD_POINTS]
    dots = {name: (first[rows], chosen[rows])}
    caption = "Above the diagonal, the choice beats the 1-best."
    return Plot("Sentence BLEU", caption, "1-best", "Chosen", {}, dots, True, (0, 100), (0, 100))


def training_curve(name: str, metric: str, curve: list[dict[str, float]]) -> Plot:
    steps, train, held = (
        np.array([point[key] for point in curve], float) for key in ("step", "train", "held_out")
    )
    return Plot(
        "Training the phrase model" if name == "phrases" else "Training the head",
        "On the lists that the model was trained with.",
        "Epoch" if name == "phrases" else "Step",
        metric,
        {"trained on": (steps, train), "held out": (steps, held)},
        x_range=(0, max(steps[-1], 1)),
        y_range=(min(*train, *held) - 0.2, max(*train, *held) + 0.2),
    )


def _range(values: np.ndarray) -> tuple[float, float]:
    return float(np.floor(values.min(initial=0) * 4) / 4), float(np.ceil(values.max(initial=1).round(3)))


def _means(bins: Levels, x: np.ndarray, y: np.ndarray) -> Points:
    sizes = np.bincount(bins.of)
    return bins.totals(x) / sizes, bins.totals(y) / sizes


def _thinned(x: np.ndarray, y: np.ndarray) -> Points:
    """The defined points, at even steps along the curve so that sharp bends survive."""
    known = np.isfinite(x + y)
    x, y = x[known], y[known]
    if len(x) <= _CURVE_POINTS:
        return x, y
    along = np.concatenate([[0], np.cumsum(np.hypot(np.diff(x), np.diff(y)))])
    kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], _CURVE_POINTS)))
    return x[kept], y[kept]
