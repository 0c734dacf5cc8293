"""Grows a head a stage at a time, and keeps a stage only if it is clearly better on rows that it did not see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from textkin.models.head import Head, Stage
from textkin.models.network import Network
from textkin.runtime.progress import progress
from textkin.runtime.threads import spread
from textkin.training.boosting import trees_stage
from textkin.training.network import Plan, averaged
from textkin.training.splits import Fold
from textkin.training.stages import Values, apply, network_stage

# In standard errors. Several stages are tried, so a lower bar lets luck through when labels are few.
_MARGIN = 2.0
# Below these amounts of evidence, a stage of that kind never won on the public sets.
_TREES_FROM = 300
_NETWORK_FROM = 800


def clearly_better(gains: np.ndarray) -> bool:
    """Whether the mean of some independent gains is too far above zero to be luck."""
    return len(gains) > 1 and bool(gains.mean() > _MARGIN * gains.std(ddof=1) / np.sqrt(len(gains)) + 1e-6)


@dataclass
class Study:
    """`values[head.result]` always holds logits from fits that did not see their rows.

    A row in no fold's `held` is a steadying row: it is always trained on, and never judged.
    """

    head: Head
    values: Values
    labels: np.ndarray
    weights: np.ndarray
    folds: Sequence[Fold]
    units: np.ndarray
    """Rows with the same number, such as one query's candidates, count as one observation."""
    evidence: int
    """Roughly how many labels there are."""

    def __post_init__(self) -> None:
        self.kept: list[str] = []
        self._judged = np.concatenate([fold.held for fold in self.folds])
        self._steadying = np.setdiff1d(np.arange(len(self.labels)), self._judged)

    @property
    def logits(self) -> np.ndarray:
        return self.values[self.head.result]

    def grow(self, signals: Sequence[str], vectors: Sequence[str] = ()) -> None:
        """Try each kind of stage that there are labels enough for, the simplest first."""
        if not all(len(fold.train) for fold in self.folds):
            return
        self._try_network("recalibration", [self.head.result], Plan(steps=300, rate=0.05, direct_decay=1 / self.evidence))
        self._try_network("linear", [self.head.result, *signals], Plan(steps=400, direct_decay=self._ridge))
        if vectors and self.evidence >= _NETWORK_FROM:
            self._try_network("projection", [*vectors, *signals], self._projection())
        if self.evidence >= _TREES_FROM:
            self._try_trees([self.head.result, *signals])

    def rewind(self, stages: int) -> None:
        """Go back to the head's first stages."""
        del self.kept[len(self.kept) - len(self.head.stages) + stages :]
        self.head = Head(self.head.stages[:stages])

    @property
    def _ridge(self) -> float:
        """As if each weight had a normal prior. Graded labels are less noisy than the loss assumes."""
        return 10 * float(np.var(self.labels[self._judged])) * 4 / len(self._judged) 

    def _projection(self) -> Plan:
        """Measured on Quora (77,000 labels) and SemRel (13,000): a few passes, with a penalty that falls with size."""
        rows = len(self._judged)
        steps = int(np.clip(rows / 36, 150, 3000))
        return Plan(hidden=128, steps=steps, batch=256, rate=0.002, decay=8 / self.evidence, direct_decay=0.03, dropout=0.3)

    def _try_network(self, name: str, inputs: Sequence[str], plan: Plan) -> None:
        def fit(weights: np.ndarray, seed: int) -> Stage:
            return network_stage(self.values, inputs, self.labels, replace(plan, seed=seed), weights=weights, offset=self.head.result)

        def combine(stages: list[Stage]) -> Stage:
            return replace(stages[0], scorer=averaged([cast(Network, stage.scorer) for stage in stages]))

        self._try(name, fit, combine)

    def _try_trees(self, inputs: Sequence[str]) -> None:
        rounds, depth = int(np.clip(2 * np.sqrt(self.evidence), 50, 300)), 3 if self.evidence < 2000 else 5

        def fit(weights: np.ndarray, seed: int = 0) -> Stage:
            return trees_stage(self.values, inputs, self.labels, rounds=rounds, depth=depth, offset=self.head.result, weights=weights)

        self._try("boosted trees", fit, lambda _: fit(self.weights))

    def _try(self, name: str, fit: Callable[[np.ndarray, int], Stage], combine: Callable[[list[Stage]], Stage]) -> None:
        def fit_fold(number: int) -> Stage:
            rows, weights = np.concatenate([self.folds[number].train, self._steadying]), np.zeros(len(self.labels))
            weights[rows] = self.weights[rows]
            return fit(weights, number)

        logits, stages = self.logits.copy(), []
        with progress(f"Trying {name}", len(self.folds), "folds") as advance:
            for fold, stage in zip(self.folds, spread(fit_fold, range(len(self.folds))), strict=True):
                logits[fold.held] = apply(stage, self.values, fold.held)
                stages.append(stage)
                advance(1)
        if self._wins(logits[self._judged], self.logits[self._judged]):
            stage = combine(stages)
            logits[self._steadying] = apply(stage, self.values, self._steadying)
            self.head = self.head.then(stage)
            self.values[self.head.result] = logits
            self.kept.append(name)

    def _wins(self, new: np.ndarray, old: np.ndarray) -> bool:
        labels, units = self.labels[self._judged], self.units[self._judged]
        gains = np.logaddexp(0, old) - np.logaddexp(0, new) + labels * (new - old)
        by_unit = np.bincount(np.unique(units, return_inverse=True)[1], gains * self.weights[self._judged])
        return clearly_better(by_unit)
