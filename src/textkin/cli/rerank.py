from typing import Any

TRAIN_OPTIONS: dict[str, Any] = {}
EVAL_OPTIONS: dict[str, Any] = {}


def rerank() -> None:
    pass
