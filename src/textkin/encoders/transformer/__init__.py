"""The transformer engine: a checkpoint becomes an ONNX Runtime graph, with no torch."""
