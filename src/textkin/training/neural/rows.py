"""Trains the rows of a large token table that some texts use, at the cost of those rows alone."""

import numpy as np
import torch
from torch import Tensor, nn


class Changes(nn.Module):
    """What to add to each token's row. It is zero for a token that was not among `used`."""

    slots: Tensor

    def __init__(self, used: np.ndarray, tokens: int, width: int, pace: float = 1.0) -> None:
        super().__init__()
        self.used = np.unique(used)
        slots = torch.zeros(tokens, dtype=torch.long)
        slots[self.used] = torch.arange(1, len(self.used) + 1)
        self.register_buffer("slots", slots)
        zeros = torch.zeros(len(self.used) + 1, width)
        self.rows = nn.Embedding.from_pretrained(zeros, freeze=False, padding_idx=0, sparse=True)
        self.rows.weight.pace = pace

    def forward(self, ids: Tensor) -> Tensor:
        return self.rows(self.slots[ids])

    def applied(self, table: Tensor) -> Tensor:
        """A copy of the table with the changes made."""
        changed = table.detach().to("cpu", torch.float32, copy=True)
        changed[self.used] += self.rows.weight.detach().cpu()[1:]
        return changed
