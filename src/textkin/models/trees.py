"""Boosted trees, kept as XGBoost's own JSON. Only trained models import XGBoost."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from textkin.runtime.errors import TextkinError


def xgboost() -> Any:
    try:
        import xgboost
    except (ImportError, ValueError) as error:  # Its own error for a missing OpenMP is a ValueError.
        raise TextkinError(
            "XGBoost did not load. Reinstall it with pip; on macOS, first run: brew install libomp"
        ) from error
    return xgboost


@dataclass(frozen=True)
class Trees:
    json: bytes

    @cached_property
    def _booster(self) -> Any:
        return xgboost().Booster({"nthread": 1}, model_file=bytearray(self.json))

    def logits(self, rows: np.ndarray) -> np.ndarray:
        zeros = np.zeros(len(rows), np.float32)
        return (
            self._booster.inplace_predict(rows, predict_type="margin", base_margin=zeros)
            if len(rows)
            else zeros
        )
