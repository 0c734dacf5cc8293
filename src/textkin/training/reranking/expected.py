"""The metric that is expected when each sentence draws its hypothesis from a softmax over its list."""

from dataclasses import dataclass

import numpy as np

from textkin.evaluation.translation import Counts
from textkin.search.runs import ranges

# Counts are sums over sentences, so this is a small step. The metrics are smooth but for BLEU's brevity penalty.
_STEP = 1e-3


@dataclass(frozen=True)
class Objective:
    """With `gains`, the mean of each sentence's expected gain. Without, the metric of the expected counts.

    The second weighs length as the corpus metric does, where sentence BLEU would teach a model to write too little.
    """

    counts: Counts
    sizes: np.ndarray
    gains: np.ndarray | None = None

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    def rows(self, lists: np.ndarray) -> np.ndarray:
        return ranges(self.starts[lists], self.sizes[lists])[1]

    def only(self, lists: np.ndarray) -> "Objective":
        rows = self.rows(lists)
        counts = Counts(self.counts.metric, self.counts.rows[rows])
        return Objective(counts, self.sizes[lists], None if self.gains is None else self.gains[rows])

    def expected(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        """The value, from 0 to 100, and its gradient by the logits."""
        chances = np.exp(logits - self._each(np.maximum, logits))
        chances /= self._each(np.add, chances)
        if self.gains is not None:
            gains = self.gains / len(self.sizes)
            value = chances @ gains
        else:
            # One more of every count keeps the logarithms finite where an order has no match.
            sums = chances @ self.counts.rows + 1
            steps = _STEP * np.eye(len(sums))
            slopes = (self.counts.corpus(sums + steps) - self.counts.corpus(sums - steps)) / (2 * _STEP)
            value, gains = self.counts.corpus(sums), self.counts.rows @ slopes
        return float(value), chances * (gains - self._each(np.add, chances * gains))

    def chosen(self, logits: np.ndarray) -> np.ndarray:
        """The row of each list's first best."""
        best = np.flatnonzero(logits == self._each(np.maximum, logits))
        return best[np.searchsorted(best, self.starts)]

    def reached(self, logits: np.ndarray) -> float:
        """The corpus metric of the best hypotheses."""
        return self.counts.of(self.chosen(logits))

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Less each list's mean, which a softmax ignores."""
        return values - (self._each(np.add, values).T / np.repeat(self.sizes, self.sizes)).T

    def _each(self, how: np.ufunc, values: np.ndarray) -> np.ndarray:
        return np.repeat(how.reduceat(values, self.starts), self.sizes, axis=0)
