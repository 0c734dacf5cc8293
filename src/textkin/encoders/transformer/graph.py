"""An ONNX graph under construction, whose matrix products are float32 or int8."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from textkin.encoders.transformer.session import Precision

_MICROSOFT = "com.microsoft"
_CONTRIBUTED = {"MatMulIntegerToFloat", "MultiHeadAttention", "QuickGelu", "RotaryEmbedding"}
_ZERO = np.uint8(128)
_LEVELS = 127

Value = str | np.ndarray | np.generic


@dataclass(frozen=True)
class Operand:
    """The left side of matrix products: `values` times `step`, and times `scales` (one a token) if any."""

    values: str
    step: float = 1.0
    scales: str | None = None


class Graph:
    def __init__(self, precision: Precision) -> None:
        self.precision = precision
        self._names = (f"v{number}" for number in count())
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: dict[str, Any] = {}

    def input(self, name: str, dtype: type, *shape: int | str) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs[name] = helper.make_tensor_value_info(name, kind, shape)
        return name

    def constant(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        self._constants.append(numpy_helper.from_array(np.asarray(value), next(self._names)))
        return self._constants[-1].name

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        output = next(self._names)
        domain = _MICROSOFT if kind in _CONTRIBUTED else ""
        names = [self.constant(value) for value in inputs]
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def reshape(self, value: str, *shape: int) -> str:
        return self.op("Reshape", value, np.array(shape))

    def choose(self, condition: str, then: Callable[[], str], otherwise: Callable[[], str]) -> str:
        """Run only one of two branches."""
        outer, branches = self._nodes, {}
        for name, build in (("then_branch", then), ("else_branch", otherwise)):
            self._nodes = []
            result = helper.make_tensor_value_info(build(), TensorProto.FLOAT, None)
            branches[name] = helper.make_graph(self._nodes, next(self._names), [], [result])
        self._nodes = outer
        return self.op("If", condition, **branches)

    def operand(self, rows: str, bound: float | None = None) -> Operand:
        """Make `[tokens, width]` ready for products. Each token gets its own scale unless `bound` covers all.

        Either way a token's rounding depends on that token alone, so a vector does not depend on its batch.
        """
        if self.precision == "float32":
            return Operand(rows)
        if bound is not None:
            return Operand(
                self.op("QuantizeLinear", rows, np.float32(bound / _LEVELS), _ZERO), bound / _LEVELS
            )
        # Two reductions that write nothing are faster than Abs and one reduction.
        high, low = (self.op(kind, rows, np.array([1])) for kind in ("ReduceMax", "ReduceMin"))
        peak = self.op("Max", high, self.op("Neg", low), np.float32(1e-20))
        scales = self.op("Mul", peak, np.float32(1 / _LEVELS))
        flat = self.reshape(scales, -1)
        zeros = self.op("Expand", _ZERO, self.op("Shape", flat))
        return Operand(self.op("QuantizeLinear", rows, flat, zeros, axis=0), scales=scales)

    def linear(self, operand: Operand, weight: np.ndarray, bias: np.ndarray | None = None) -> str:
        """`operand @ weight + bias`, for a `weight` of `[inputs, outputs]`."""
        if self.precision == "float32":
            product = self.op("MatMul", operand.values, weight)
        else:
            steps = np.maximum(np.abs(weight).max(axis=0), np.float32(1e-20)) / _LEVELS
            levels = np.rint(weight / steps)
            signed = self.precision == "int8"
            stored = levels.astype(np.int8) if signed else (levels + _ZERO).astype(np.uint8)
            step, weight_zero = np.float32(operand.step), np.int8(0) if signed else _ZERO
            product = self.op("MatMulIntegerToFloat", operand.values, stored, step, steps, _ZERO, weight_zero)
            if operand.scales:
                product = self.op("Mul", product, operand.scales)
        # The operator's own bias input would be added before the tokens' scales.
        return product if bias is None or not bias.any() else self.op("Add", product, bias)

    def finish(self, result: str) -> bytes:
        output = helper.make_tensor_value_info(result, TensorProto.FLOAT, None)
        graph = helper.make_graph(
            self._nodes, "encoder", list(self._inputs.values()), [output], self._constants
        )
        versions = [helper.make_opsetid("", 23), helper.make_opsetid(_MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=10).SerializeToString()
