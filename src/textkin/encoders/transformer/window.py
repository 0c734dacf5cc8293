"""The layout that lets windowed attention cost time in step with a text's length."""

import numpy as np

# Measured with a reach of 64: blocks repay their copying from about five reaches, at any size from 64 to 128.
_BLOCK = 96
_REACHES = 5


def window_inputs(texts: int, length: int, reach: int) -> dict[str, np.ndarray]:
    """Cut each text into blocks of queries, each with the span of keys that its windows cover."""
    if length <= reach + 1:
        texts = 0  # Every token sees every other, and the graph reads none of this.
    count = 1 if length <= _REACHES * reach else -(-length // _BLOCK)
    block = -(-length // count)
    span = min(length, block + 2 * reach)
    starts = np.arange(count)[:, None] * block
    queries = np.minimum(starts + np.arange(block), length - 1)
    keys = np.clip(starts - reach, 0, length - span) + np.arange(span)
    outside = np.abs(queries[:, :, None] - keys[:, None, :]) > reach
    text = np.arange(texts)[:, None, None]
    return {
        "query_rows": (text * length + queries).reshape(-1, block),
        "key_rows": (text * length + keys).reshape(-1, span),
        "result_rows": text[:, 0] * count * block + np.arange(length),
        "band": np.tile(outside[:, None] * np.float32(-1e9), (texts, 1, 1, 1)),
    }
