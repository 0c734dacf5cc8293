"""Turns a checkpoint into what the engine runs. Only a first run imports it, and with it the onnx package."""

import numpy as np
from onnx import TensorProto

from textkin.encoders.checkpoint import Checkpoint, converted
from textkin.encoders.transformer.architecture import Architecture
from textkin.encoders.transformer.bert import Bert
from textkin.encoders.transformer.graph import Graph
from textkin.encoders.transformer.modernbert import ModernBert
from textkin.encoders.transformer.session import Precision


def _architecture(checkpoint: Checkpoint, precision: Precision, pooling: str = "mean") -> Architecture:
    family = ModernBert if checkpoint.config["model_type"] == "modernbert" else Bert
    return family(checkpoint, Graph(precision), pooling)


def input_table(checkpoint: Checkpoint) -> np.ndarray:
    """The graph's input for each token. Looking tokens up outside the graph lets the table stay on disk."""
    network = _architecture(checkpoint, "float32")
    return converted(network.weights.token_table(), network.table_rows)


def encoder_graph(checkpoint: Checkpoint, precision: Precision) -> bytes:
    """A graph from the table rows of equally long texts to a vector for each."""
    network = _architecture(checkpoint, precision, checkpoint.pooling)
    graph = network.graph
    vectors = network.pooled(graph.op("Cast", network.tokens, to=TensorProto.FLOAT))
    for kind, folder in checkpoint.modules:
        if kind == "Dense":
            weights = checkpoint.weights(folder)
            product = graph.op("MatMul", vectors, weights["linear.weight"].T)
            activation = checkpoint.read(folder, "config.json").get("activation_function", "tanh")
            vectors = network.activate(graph.op("Add", product, weights.bias("linear")), activation)
        elif kind == "Normalize":
            vectors = graph.op("LpNormalization", vectors)
    return graph.finish(vectors)


def cross_graph(checkpoint: Checkpoint, precision: Precision) -> bytes:
    """The same for a cross-encoder, to a logit for each pair of texts that were read as one."""
    network = _architecture(checkpoint, precision, checkpoint.config.get("classifier_pooling", "cls"))
    pooled = network.pooled(network.graph.op("Cast", network.tokens, to=TensorProto.FLOAT))
    return network.graph.finish(network.classified(pooled))


def check_graph(_: Checkpoint, precision: Precision) -> bytes:
    """A graph that sums rows of 64 by the same product as an encoder, with every weight at its largest."""
    graph = Graph(precision)
    rows = graph.operand(graph.input("rows", np.float32, "tokens", 64))
    return graph.finish(graph.linear(rows, np.ones((64, 64), np.float32)))
