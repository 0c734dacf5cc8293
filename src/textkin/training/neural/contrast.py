"""Supervised SimCSE: a text picks its related partner from among a batch's partners and hard negatives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor

from textkin.encoders.choice import Encoders
from textkin.runtime.errors import TextkinError
from textkin.search.nearest import nearest
from textkin.signals.pairs import Pairs
from textkin.training.neural import objectives
from textkin.training.neural.encoders import Course, tune_encoders
from textkin.training.neural.losses import contrastive
from textkin.training.neural.unlabelled import SIMCSE_SCALE
from textkin.training.pairs import PairData
from textkin.training.splits import Fold

_NEIGHBOURS = 10


def hard_negatives(pairs: Pairs, related: np.ndarray) -> np.ndarray:
    """For each pair, a text that its first is labelled as unrelated to, or else a near one that is not its partner."""
    used, ends = np.unique([pairs.left, pairs.right], return_inverse=True)
    (left, right), vectors, count = ends.reshape(2, -1), pairs.texts.main[used], len(used)
    one, other, alike = np.append(left, right), np.append(right, left), np.tile(related, 2)
    asking, near = nearest(vectors, vectors, min(_NEIGHBOURS, count))
    allowed = (asking != near) & ~np.isin(asking * count + near, (one * count + other)[alike])
    order = np.random.default_rng(0).permutation(np.flatnonzero(allowed))
    found = np.roll(np.arange(count), count // 2)
    found[asking[order]] = near[order]
    found[one[~alike]] = other[~alike]
    return used[found[left]]


def tuned_on_pairs(start: Encoders, data: PairData, fold: Fold, settings: Mapping[str, Any]) -> Encoders:
    pairs, related = data.read(start), data.labels >= settings["positive"]
    if len(rows := fold.train[related[fold.train]]) < 2:
        raise TextkinError(
            f"Too few pairs have a label of {settings['positive']:g} or more, on a scale of 0 to 1. "
            "Lower that with --set positive=P, or give more pairs."
        )
    triples = np.array([pairs.left, pairs.right, pairs.right])
    triples[2, fold.train] = hard_negatives(pairs[fold.train], related[fold.train])

    def objective(tower: Any, span: float) -> objectives.Objective:
        tokens = tower.read(pairs.texts.texts)

        def losses(batch: np.ndarray, _: np.random.Generator) -> Tensor:
            shown, size = triples[:, batch].ravel(), len(batch)
            vectors = tower([tokens[at] for at in shown])
            same = (triples[:2, batch, None] == shown[size:]).any(axis=0)
            return contrastive(vectors[:size], vectors[size:], SIMCSE_SCALE, same)

        judge = objectives.tower_on_pairs(tower, data, "related", span).judge
        return objectives.Objective(losses, judge, tokens, [tokens, triples])

    return tune_encoders(start, Course([Fold(rows, fold.held)], objective, None), settings)[0]
