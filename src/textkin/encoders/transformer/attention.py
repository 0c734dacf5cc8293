"""Self-attention over a batch of equally long texts: whole, or within a window to either side."""

import numpy as np

from textkin.encoders.transformer.graph import Graph

# Above this many tokens the table of scores (50 MB for 12 heads) gives way to a slower kernel that keeps none.
_TILED_FROM = 1024


class Attention:
    """Adds attention to a graph. Queries, keys and values are `[texts, tokens, width]`."""

    def __init__(self, graph: Graph, heads: int, width: int) -> None:
        self._graph, self._heads, self._width = graph, heads, width

    def whole(self, queries: str, keys: str, values: str) -> str:
        return self._graph.choose(
            self._longer(keys, _TILED_FROM),
            lambda: self._graph.op("MultiHeadAttention", queries, keys, values, num_heads=self._heads),
            lambda: self._attend(queries, keys, values),
        )

    def windowed(self, queries: str, keys: str, values: str, reach: int) -> str:
        """Attend `reach` tokens to either side, by the blocks that `window_inputs` lays out."""
        graph = self._graph
        query_rows = graph.input("query_rows", np.int64, "blocks", "block")
        key_rows = graph.input("key_rows", np.int64, "blocks", "span")
        result_rows = graph.input("result_rows", np.int64, "windowed_texts", "tokens")
        band = graph.input("band", np.float32, "blocks", 1, "block", "span")

        def take(value: str, rows: str) -> str:
            return graph.op("Gather", graph.reshape(value, -1, self._width), rows)

        def in_blocks() -> str:
            blocks = take(queries, query_rows), take(keys, key_rows), take(values, key_rows)
            return take(self._attend(*blocks, band), result_rows)

        return graph.choose(
            self._longer(keys, reach + 1), in_blocks, lambda: self._attend(queries, keys, values)
        )

    def windowed_start(self, queries: str, keys: str, values: str, reach: int) -> str:
        """The same for a text's first few queries, where one small mask is enough."""
        graph = self._graph
        rows, columns = (
            graph.op("Range", np.array(0), self._length(v), np.array(1)) for v in (queries, keys)
        )
        distance = graph.op("Abs", graph.op("Sub", graph.reshape(rows, -1, 1), columns))
        band = graph.op(
            "Where", graph.op("Greater", distance, np.array(reach)), np.float32(-1e9), np.float32(0)
        )
        return self._attend(queries, keys, values, band)

    def _length(self, value: str) -> str:
        return self._graph.op("Gather", self._graph.op("Shape", value), np.array(1))

    def _longer(self, value: str, tokens: int) -> str:
        return self._graph.op("Greater", self._length(value), np.array(tokens))

    def _attend(self, *inputs: str) -> str:
        return self._graph.op("Attention", *inputs, q_num_heads=self._heads, kv_num_heads=self._heads)
