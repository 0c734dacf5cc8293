"""The static vectors as a tower to train: each token's row, and its weight."""

import json
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from textkin.encoders.static import StaticEncoder
from textkin.encoders.vectors import Role
from textkin.training.neural import saving
from textkin.training.neural.hardware import tensor
from textkin.training.neural.rows import Changes

_WEIGHT_PACE = 0.5


class Table(nn.Module):
    """Call `train_rows` before training."""

    def __init__(self, static: StaticEncoder) -> None:
        super().__init__()
        self._static, self._rows = static, static.table

    def read(self, texts: Sequence[str], role: Role = "text") -> list[list[int]]:
        return self._static.read(texts)

    def train_rows(self, texts: Sequence[list[int]]) -> None:
        used = np.fromiter(chain.from_iterable(texts), np.int64)
        # Steps are in proportion to the rows' size, which differs from one table to another.
        size = float(np.sqrt(np.mean(np.square(self._rows[np.unique(used)], dtype=np.float32))))
        self.changes = Changes(used, len(self._rows), self._rows.shape[1], pace=size)
        self.log_weights = Changes(used, len(self._rows), 1, pace=_WEIGHT_PACE)

    def forward(self, texts: Sequence[list[int]], role: Role = "text") -> Tensor:
        used, places = np.unique(np.fromiter(chain.from_iterable(texts), np.int64), return_inverse=True)
        weights = tensor(self._static.weights[used, None]) * self.log_weights(tensor(used)).exp()
        rows = (tensor(self._rows[used]) + self.changes(tensor(used))) * weights
        starts = np.cumsum([0, *map(len, texts)])[:-1]
        return nn.functional.embedding_bag(tensor(places), rows, tensor(starts), mode="sum")

    def save(self, folder: Path) -> None:
        """As a StaticEmbedding of sentence-transformers, with the weights in the rows."""
        weights = self.log_weights.applied(torch.zeros(len(self._rows), 1)).exp()
        table = self.changes.applied(torch.tensor(self._rows))
        table *= weights * torch.tensor(self._static.weights)[:, None]
        saving.write_tensors({"embedding.weight": table.half()}, folder)
        saving.write_module_list(["StaticEmbedding", "Normalize"], folder)
        content = json.loads(self._static.prepared.tokenizer.to_str())
        if not self._static.prepared.checkpoint.static:
            # What `StaticEncoder` does to a text before a transformer's tokenizer sees it.
            steps = [{"type": "Lowercase"}, {"type": "Prepend", "prepend": " "}, content["normalizer"]]
            content["normalizer"] = {"type": "Sequence", "normalizers": [step for step in steps if step]}
        (folder / "tokenizer.json").write_text(json.dumps(content, ensure_ascii=False), "utf-8")
