"""How a network is trained: for how long, how fast, and in which batches."""

import math
from dataclasses import dataclass

import numpy as np

from textkin.runtime.threads import blocks

# Rows are sorted by length within pools of this many batches, which leaves little padding and much of the chance.
_POOL = 50


@dataclass(frozen=True)
class Schedule:
    epochs: float = 1
    batch: int = 32
    rate: float = 1e-3
    """Adam's. A parameter with a `pace` attribute moves that many times faster."""
    decay: float = 0.0
    anneal: bool = False
    """Whether the rate climbs over the first steps and then falls to nothing, as a pretrained network needs."""
    checks: float = 1
    """How many times an epoch the judge is asked."""
    patience: int = 2
    """Training stops after this many checks in a row that are no better than the best."""
    half: bool = True
    """Whether to use bfloat16 where the hardware has it."""
    share: float = 1.0
    """How much of the time left under `--minutes` this network may take."""
    seed: int = 0

    def steps(self, rows: int) -> int:
        return math.ceil(self.epochs * math.ceil(rows / self.batch))

    def factor(self, step: int, steps: int, done: float) -> float:
        """The share of `rate` to use. `done` is how much of the steps or of the time has gone, whichever is more."""
        climb = max((step + 1) / (0.06 * steps + 1), done / 0.06)
        return min(climb, 1, (1 - done) / 0.94) if self.anneal else 1.0

    def batches(self, rows: np.ndarray, lengths: np.ndarray | None, epoch: int) -> list[np.ndarray]:
        chance = np.random.default_rng([self.seed, epoch])
        order = chance.permutation(rows)
        if lengths is not None:
            pools = np.arange(len(order)) // (_POOL * self.batch)
            order = order[np.lexsort((lengths[order], pools))]
        parts = blocks(len(order), self.batch)
        return [order[parts[at]] for at in chance.permutation(len(parts))]


def class_weights(labels: np.ndarray, rate: float | None) -> np.ndarray:
    """Weights, with a mean of 1, under which that share of the rows are positive."""
    if rate is None:
        return np.ones(len(labels))
    return np.where(labels >= 0.5, rate / np.mean(labels >= 0.5), (1 - rate) / np.mean(labels < 0.5))
