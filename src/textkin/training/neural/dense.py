"""A feed-forward network over signals, trained by squared error and stored as ONNX."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from textkin.training.neural.export import export
from textkin.training.neural.hardware import seeded, tensor
from textkin.training.neural.loop import fit
from textkin.training.schedule import Schedule
from textkin.training.splits import Fold


class Dense(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, sample: np.ndarray, layers: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.register_buffer("centre", torch.tensor(sample.mean(axis=0)))
        self.register_buffer("scale", torch.tensor(1 / np.maximum(sample.std(axis=0), 1e-3)))
        sizes = pairwise([sample.shape[1], *layers])
        hidden = [each for size in sizes for each in (nn.Linear(*size), nn.ReLU(), nn.Dropout(dropout))]
        self.layers = nn.Sequential(*hidden, nn.Linear(layers[-1], 1))

    def forward(self, rows: Tensor) -> Tensor:
        return self.layers(((rows - self.centre) * self.scale).clamp(-6, 6))[:, 0]


def dense_graph(
    rows: np.ndarray,
    labels: np.ndarray,
    fold: Fold,
    layers: Sequence[int],
    dropout: float,
    schedule: Schedule,
) -> bytes:
    with seeded(schedule.seed):
        network = Dense(rows[fold.train], layers, dropout)

    def losses(batch: np.ndarray, _: object = None) -> Tensor:
        return (network(tensor(rows[batch])).sigmoid() - tensor(labels[batch])).square()

    fit(
        network,
        losses,
        fold.train,
        schedule,
        name="the network",
        data=[rows, labels, dropout],
        judge=lambda: float(losses(fold.held).mean()),
    )
    return export(network, tensor(rows[:2]))
