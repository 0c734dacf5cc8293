"""A small network over rows of numbers: a linear part, plus one hidden layer that may be empty."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Network:
    direct: np.ndarray
    bias: np.ndarray
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray

    def logits(self, rows: np.ndarray) -> np.ndarray:
        return (
            rows @ self.direct
            + np.maximum(rows @ self.hidden + self.hidden_bias, 0) @ self.output
            + self.bias
        )
