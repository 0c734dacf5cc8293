"""What the architectures have in common."""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import hadamard

from textkin.encoders.checkpoint import Checkpoint
from textkin.encoders.transformer.attention import Attention
from textkin.encoders.transformer.graph import Graph

Dense = tuple[np.ndarray, np.ndarray]


def mixer(width: int) -> np.ndarray:
    """An orthogonal matrix for runs of up to 32 channels. It shares one huge channel out among its run."""
    size = math.gcd(width, 32)
    return (hadamard(size) / math.sqrt(size)).astype(np.float32)


def mixed(weight: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply a `mixer` along the last axis. Done to some values and to the matrix that reads them, it cancels."""
    return (weight.reshape(-1, len(matrix)) @ matrix).reshape(weight.shape)


class Architecture(ABC):
    """Writes one checkpoint's network into a graph. Between layers, tokens are rows of `[tokens, width]`."""

    def __init__(self, checkpoint: Checkpoint, graph: Graph, pooling: str) -> None:
        self.checkpoint, self.config, self.graph = checkpoint, checkpoint.config, graph
        self.pooling = pooling
        self.weights = checkpoint.weights()
        self.width, self.heads = self.config["hidden_size"], self.config["num_attention_heads"]
        self.layers = self.config["num_hidden_layers"]
        self.attention = Attention(graph, self.heads, self.width)
        self.head_mixer = mixer(self.width // self.heads)
        # Half precision keeps the table small; its rounding is far below that of the int8 products.
        self.tokens = graph.input("tokens", np.float16, "texts", "tokens", self.width)
        self.skip = graph.input("skip", np.int64, 1)
        texts = graph.op("Shape", self.tokens, end=1)
        self._by_text = graph.op("Concat", texts, np.array([-1, self.width]), axis=0)

    def table_rows(self, rows: np.ndarray) -> np.ndarray:
        """Rows of the checkpoint's token table, as the graph takes them."""
        return rows

    @abstractmethod
    def pooled(self, tokens: str) -> str:
        """Add the network, from float32 `[texts, tokens, width]` to `[texts, width]`."""

    @abstractmethod
    def classified(self, pooled: str) -> str:
        """Add the layers that transformers puts on this family to classify a sequence."""

    def exactly(self, rows: str, name: str) -> str:
        """A dense layer in float32, for the few rows that are left after pooling."""
        weight, bias = self.dense(name)
        return self.graph.op("Add", self.graph.op("MatMul", rows, weight), bias)

    def dense(self, name: str) -> Dense:
        return self.weights[f"{name}.weight"].T, self.weights.bias(name)

    def by_text(self, rows: str) -> str:
        return self.graph.op("Reshape", rows, self._by_text)

    def rows(self, by_text: str) -> str:
        return self.graph.reshape(by_text, -1, self.width)

    def start_of_texts(self, rows: str, beyond: int) -> str:
        """Each text's rows up to its CLS token and `beyond` more. CLS pooling lets the last layers drop the rest."""
        end = self.graph.op("Add", self.skip, np.array([1 + beyond]))
        return self.rows(self.graph.op("Slice", self.by_text(rows), np.array([0]), end, np.array([1])))

    def mean(self, rows: str) -> str:
        """Each text's mean row after the skipped prompt: the CLS token's own row, if only that is left."""
        kept = self.graph.op("Slice", self.by_text(rows), self.skip, np.array([2**31]), np.array([1]))
        return self.graph.op("ReduceMean", kept, np.array([1]), keepdims=0)

    def value_dense(self, dense: Dense) -> Dense:
        return mixed(dense[0], self.head_mixer), mixed(dense[1], self.head_mixer)

    def attention_output(self, attended: str, dense: Dense) -> str:
        """The product that follows attention, for values that came from a `value_dense`."""
        weight = mixed(dense[0].T, self.head_mixer).T
        return self.graph.linear(self.graph.operand(self.rows(attended)), weight, dense[1])

    def activate(self, value: str, name: str) -> str:
        match name.rpartition(".")[2].lower():
            case "gelu":
                return self.graph.op("Gelu", value)
            case "gelu_new" | "gelu_pytorch_tanh":
                return self.graph.op("Gelu", value, approximate="tanh")
            case "silu" | "swish":
                return self.graph.op("QuickGelu", value, alpha=1.0)
            case "relu" | "tanh" | "identity" as plain:
                return self.graph.op(plain.title(), value)
        raise self.checkpoint.lacks(f'the activation "{name}"')
