"""Fits a linear head over hypotheses' signals, for the expected metric of its choices."""

import numpy as np
from scipy.optimize import minimize

from textkin.jobs.rerank import barred
from textkin.models.head import Head, linear
from textkin.runtime.threads import spread
from textkin.training.reranking.lists import Tuning

STEPS = 40
_BARRED = -1e6


class Trial:
    """A set of signals, standardised within lists."""

    def __init__(self, tuning: Tuning, columns: dict[str, np.ndarray]) -> None:
        self._tuning, self.columns = tuning, columns
        rows = tuning.objective.centred(np.column_stack(list(columns.values())))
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
            options = {"maxiter": STEPS, "maxfun": 2 * STEPS, "ftol": 1e-6}
            minimize(loss, self._anchor, jac=True, method="L-BFGS-B", options=options, callback=found.append)
        return found

    def paths(self, penalty: float) -> list[list[np.ndarray]]:
        return list(spread(lambda fold: self.path(fold.train, penalty), self._tuning.folds))

    def chosen(self, weights: np.ndarray) -> np.ndarray:
        return self._tuning.objective.chosen(self._rows @ weights + self._barred)

    def held_out(self, paths: list[list[np.ndarray]], step: int = STEPS) -> np.ndarray:
        """Each sentence's choice by the head that did not learn from it."""
        found = np.zeros(len(self._tuning.sentences), np.int64)
        for fold, path in zip(self._tuning.folds, paths, strict=True):
            found[fold.held] = self.chosen(path[: step + 1][-1])[fold.held]
        return found

    def head(self, weights: np.ndarray) -> Head:
        return Head((linear(dict(zip(self.names, (weights / self._scales).tolist(), strict=True))),))
