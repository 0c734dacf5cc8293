"""Learns word vectors from counts of word pairs, against one random companion for each true one."""

from dataclasses import replace

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from textkin.training.bigrams import Bigrams
from textkin.training.neural.hardware import seeded, tensor
from textkin.training.neural.loop import fit
from textkin.training.schedule import Schedule

# Pairs are drawn by this power of their counts, or the commonest words would take nearly every step.
_FLATTENING = 0.5
_LEAST_STEPS = 50


def sampled_vectors(schedule: Schedule, bigrams: Bigrams, width: int) -> np.ndarray:
    """An epoch is as many draws as there are pairs."""
    pairs = bigrams.counts.tocoo()
    schedule = replace(schedule, batch=min(schedule.batch, pairs.nnz // _LEAST_STEPS + 1))
    shares = pairs.data.astype(np.float64) ** _FLATTENING
    true, random = (np.cumsum(each) / each.sum() for each in (shares, np.bincount(pairs.col, shares) ** 0.75))
    with seeded(schedule.seed):
        tables = nn.ModuleList(nn.Embedding(len(bigrams.words), width, sparse=True) for _ in range(2))
        for table in tables.parameters():
            nn.init.normal_(table, std=0.5 / width)

    def losses(rows: np.ndarray, chance: np.random.Generator) -> Tensor:
        drawn, others = (each[:-1].searchsorted(chance.random(len(rows))) for each in (true, random))
        words, companions = (
            tables[0](tensor(pairs.row[drawn])),
            tables[1](tensor(np.array([pairs.col[drawn], others]))),
        )
        positive, negative = (words * companions).sum(dim=2)
        return -logsigmoid(positive) - logsigmoid(-negative)

    fit(
        tables,
        losses,
        np.arange(pairs.nnz),
        schedule,
        name="the word vectors",
        data=[pairs.row, pairs.col, pairs.data],
    )
    return next(tables.parameters()).detach().cpu().numpy()
