"""ONNX Runtime sessions, with telemetry off. Nothing else imports ONNX Runtime."""

import os
from pathlib import Path
from typing import Literal, TypeAlias

# It must be set before the import, which is when the runtime decides.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()

# int8 has signed weights, which are twice as fast but overflow on x86 without VNNI; uint8 is right everywhere.
Precision = Literal["int8", "uint8", "float32"]
Session: TypeAlias = onnxruntime.InferenceSession


def open_session(graph: Path | bytes) -> Session:
    """A session that runs each batch on the calling thread, so that batches can share the cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # The graph is built in its final form, and some of the runtime's fusions are slower or batch-dependent.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False
    options.log_severity_level = 4
    return Session(graph, options, providers=["CPUExecutionProvider"])
