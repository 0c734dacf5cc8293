"""BERT, RoBERTa and XLM-R as a graph."""

import numpy as np

from textkin.encoders.transformer.architecture import Architecture, Dense, mixed, mixer
from textkin.encoders.transformer.graph import Operand


class Bert(Architecture):
    def pooled(self, tokens: str) -> str:
        graph = self.graph
        if (kind := self.config.get("position_embedding_type", "absolute")) != "absolute":
            raise self.checkpoint.lacks(f'the position embedding "{kind}"')
        positions = self.weights["embeddings.position_embeddings.weight"][self.checkpoint.first_position :]
        positions += self.weights["embeddings.token_type_embeddings.weight"][0]
        used = graph.op("Slice", positions, np.array([0]), graph.op("Shape", tokens, start=1, end=2))
        stream = self._norm(self.rows(graph.op("Add", tokens, used)), "embeddings")
        for layer in range(self.layers):
            only_cls = layer == self.layers - 1 and self.pooling == "cls"
            stream = self._attend(stream, f"encoder.layer.{layer}.attention", only_cls)
            stream = self._feed_forward(stream, f"encoder.layer.{layer}")
        return self.mean(stream)

    def classified(self, pooled: str) -> str:
        bert = self.config["model_type"] == "bert"
        inner, last = ("pooler.dense", "classifier") if bert else ("classifier.dense", "classifier.out_proj")
        return self.exactly(self.graph.op("Tanh", self.exactly(pooled, inner)), last)

    def _attend(self, stream: str, name: str, only_cls: bool) -> str:
        source = asking = self._operand(stream)
        if only_cls:
            stream = self.start_of_texts(stream, 0)
            asking = self._operand(stream)
        queries = self._read(asking, self.dense(f"{name}.self.query"))
        keys = self._read(source, self.dense(f"{name}.self.key"))
        values = self._read(source, self.value_dense(self.dense(f"{name}.self.value")))
        attended = self.attention.whole(*map(self.by_text, (queries, keys, values)))
        update = self.attention_output(attended, self.dense(f"{name}.output.dense"))
        return self._norm(self.graph.op("Add", stream, update), f"{name}.output")

    def _feed_forward(self, stream: str, name: str) -> str:
        inner = self._read(self._operand(stream), self.dense(f"{name}.intermediate.dense"))
        inner = self.activate(inner, self.config.get("hidden_act", "gelu"))
        update = self.graph.linear(self.graph.operand(inner), *self.dense(f"{name}.output.dense"))
        return self._norm(self.graph.op("Add", stream, update), f"{name}.output")

    def _operand(self, stream: str) -> Operand:
        """The stream, mixed: its few huge channels would otherwise triple the int8 error on all-MiniLM-L6-v2."""
        matrix = mixer(self.width)
        return self.graph.operand(
            self.rows(self.graph.op("MatMul", self.graph.reshape(stream, -1, len(matrix)), matrix))
        )

    def _read(self, source: Operand, dense: Dense) -> str:
        return self.graph.linear(source, mixed(dense[0].T, mixer(self.width)).T, dense[1])

    def _norm(self, rows: str, name: str) -> str:
        scale, shift = self.weights[f"{name}.LayerNorm.weight"], self.weights.bias(f"{name}.LayerNorm")
        epsilon = self.config.get("layer_norm_eps", 1e-12)
        return self.graph.op("LayerNormalization", rows, scale, shift, epsilon=epsilon)
