import numpy as np
import torch
from torch import nn

from textkin.encoders.graphs import run_graph
from textkin.encoders.parts import Part
from textkin.training.neural.export import export


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.dropout = nn.LSTM(4, 3, batch_first=True), nn.Dropout(0.5)

    def forward(self, unread, words):
        return self.dropout(self.lstm(words)[0]).sum(1)


def test_a_graph_agrees_with_its_network_at_any_size_and_without_dropout():
    network = Reader()
    part = Part("any", files={"reader.onnx": export(network, torch.zeros(2), torch.zeros(2, 5, 4))})
    assert network.training
    words = np.random.default_rng(0).normal(size=(7, 9, 4))
    expected = network.eval()(None, torch.tensor(words).float()).detach().numpy()
    assert np.allclose(run_graph(part, "reader.onnx", np.zeros(7), words), expected, atol=1e-5)
