"""A stored network, `network.onnx`, over the other signals that the part's `signals` names."""

import numpy as np

from textkin.encoders.graphs import run_graph
from textkin.encoders.parts import Part
from textkin.signals.named import Group, Signals
from textkin.signals.pairs import Pairs


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    rows = np.column_stack([signals[name] for name in part.settings["signals"]])
    return {"logit": run_graph(part, "network.onnx", rows)}
