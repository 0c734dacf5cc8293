"""Fits boosted trees as a stage of a head."""

from collections.abc import Sequence

import numpy as np

from textkin.models.head import Stage, as_rows
from textkin.models.trees import Trees, xgboost
from textkin.runtime.threads import thread_count
from textkin.training.stages import Values, typical


def trees_stage(
    values: Values,
    inputs: Sequence[str],
    labels: np.ndarray,
    *,
    rounds: int,
    depth: int,
    offset: str,
    weights: np.ndarray,
) -> Stage:
    """Trees that correct the logit named `offset`, for labels from 0 to 1."""
    library, threads, used = xgboost(), thread_count(), np.flatnonzero(weights)
    rows = library.QuantileDMatrix(
        as_rows(values[name][used] for name in inputs),
        labels[used],
        weight=weights[used],
        base_margin=values[offset][used],
        max_bin=64,
        nthread=threads,
    )
    settings = {
        "objective": "binary:logistic",
        "base_score": 0.5,
        "eta": 0.06,
        "max_depth": depth,
        "max_bin": 64,
        "min_child_weight": 5,
        "subsample": 0.7,
        "colsample_bynode": 0.3,
        "lambda": 30,
        "nthread": threads,
    }
    booster = library.train(settings, rows, rounds)
    return Stage(tuple(inputs), Trees(bytes(booster.save_raw("json"))), typical(values, inputs), offset)
