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

    def logits(self, rows: np.ndarray, mirrored: int = 0) -> np.ndarray:
        """With `mirrored`, the mean over both signs of that many columns, from the first."""
        rest = rows[:, mirrored:]
        hidden = rest @ self.hidden[mirrored:] + self.hidden_bias
        if mirrored:
            signed = rows[:, :mirrored] @ self.hidden[:mirrored]
            active = (np.maximum(hidden + signed, 0) + np.maximum(hidden - signed, 0)) / 2
        else:
            active = np.maximum(hidden, 0)
        return rest @ self.direct[mirrored:] + active @ self.output + self.bias
