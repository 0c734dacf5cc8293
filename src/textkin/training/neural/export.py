"""Turns a small network into an ONNX graph, which a part stores and `encoders.graphs` runs without torch."""

import copy
import io
import warnings

import torch
from torch import Tensor, nn


def export(network: nn.Module, *examples: Tensor) -> bytes:
    """`network` takes tensors like `examples` and gives one. In the graph, each of their axes may have any length.

    It is traced, so it must not branch on its inputs or take `len` of one.
    """
    names, stream = [f"input_{number}" for number in range(len(examples))], io.BytesIO()
    axes = {
        name: {axis: f"{name}_{axis}" for axis in range(each.ndim)}
        for name, each in zip(names, examples, strict=True)
    }
    # The tracing exporter warns that it is the older of two. The newer needs another library, and seconds a graph.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            copy.deepcopy(network).cpu().eval(),
            tuple(each.cpu() for each in examples),
            stream,  # type: ignore[arg-type]
            input_names=names,
            dynamic_axes=axes,
            opset_version=20,
            dynamo=False,
        )
    return stream.getvalue()
