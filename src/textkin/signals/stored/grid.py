"""A network over the grid of likenesses between two texts' words."""

from functools import partial

from textkin.encoders.parts import Part
from textkin.signals.named import Group, Signals
from textkin.signals.networks import head_logits, word_grid
from textkin.signals.pairs import Pairs
from textkin.signals.reading import reading_of


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    reading = reading_of(pairs.texts)
    grid = partial(word_grid, reading, most=part.settings["tokens"])
    return {"logit": head_logits(part, pairs, signals, reading.tokens.lengths, grid)}
