"""Fits a `Network` by Adam, in NumPy."""

from dataclasses import dataclass

import numpy as np

from textkin.models.network import Network
from textkin.signals.named import sigmoid


@dataclass(frozen=True)
class Plan:
    hidden: int = 0
    steps: int = 1500
    batch: int = 512
    rate: float = 0.02
    decay: float = 1e-3
    """The penalty on the squares of the hidden layer's weights."""
    direct_decay: float = 1e-4
    dropout: float = 0.0
    seed: int = 0


def fit_network(
    rows: np.ndarray,
    labels: np.ndarray,
    plan: Plan,
    *,
    weights: np.ndarray | None = None,
    offsets: np.ndarray | None = None,
    vectors: int = 0,
    mirrored: int = 0,
) -> Network:
    """Minimise the weighted log loss of `offsets + logits` against labels from 0 to 1.

    The first `vectors` columns are parts of vectors, and keep their scale; the rest are standardised.
    The first `mirrored` change sign when a pair is swapped, so they are shown with either sign.
    """
    chance = np.random.default_rng(plan.seed)
    count, width = rows.shape
    share = np.ones(count) if weights is None else weights.astype(np.float64)
    share /= share.sum()
    centre = share.astype(np.float32) @ rows
    centre[:mirrored] = 0
    scale = np.ones(width, np.float32)
    spread = np.sqrt(share @ np.square(rows[:, vectors:] - centre[vectors:]))
    scale[vectors:] = np.where(spread > 1e-4, 1 / np.maximum(spread, 1e-4), 0)
    hidden = chance.normal(0, width**-0.5, (width, plan.hidden))
    start = [np.zeros(width), np.zeros(1), hidden, np.zeros(plan.hidden), chance.normal(0, 0.05, plan.hidden)]
    values = [array.astype(np.float32) for array in start]
    decays = [plan.direct_decay, 0, plan.decay, 0, plan.decay]
    moments = [(np.zeros_like(array), np.zeros_like(array)) for array in values]
    # Sampling by weight at even intervals gives each row its due number of turns, with no luck in it.
    turns = np.searchsorted(np.cumsum(share), (np.arange(plan.steps * plan.batch) + 0.5) / (plan.steps * plan.batch))
    for step, batch in enumerate(chance.permutation(turns).reshape(plan.steps, -1), 1):
        inputs = (rows[batch] - centre) * scale
        inputs[::2, :mirrored] *= -1
        if plan.dropout:
            inputs[:, :vectors] *= (chance.random(vectors, np.float32) > plan.dropout) / np.float32(1 - plan.dropout)
        gradients = _gradients(Network(*values), inputs, labels[batch], 0 if offsets is None else offsets[batch])
        rate = plan.rate * (1 - (step - 1) / plan.steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for value, gradient, decay, (mean, square) in zip(values, gradients, decays, moments, strict=True):
            gradient += decay * value
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            value -= rate * mean / (np.sqrt(square) + 1e-8)
            # Weights that decay toward zero would become subnormal, which slows a CPU many times over.
            if step % 50 == 0:
                for array in (value, mean, square):
                    array[np.abs(array) < 1e-15] = 0
    direct, hidden = values[0] * scale, values[2] * scale[:, None]
    return Network(direct, values[1] - centre @ direct, hidden, values[3] - centre @ hidden, values[4])


def _gradients(network: Network, rows: np.ndarray, labels: np.ndarray, offsets: np.ndarray | int) -> list[np.ndarray]:
    active = np.maximum(rows @ network.hidden + network.hidden_bias, 0)
    logits = rows @ network.direct + active @ network.output + network.bias + offsets
    errors = ((sigmoid(logits) - labels) / len(rows)).astype(np.float32)
    back = errors[:, None] * network.output * (active > 0)
    return [errors @ rows, errors.sum(keepdims=True), rows.T @ back, back.sum(axis=0), errors @ active]
