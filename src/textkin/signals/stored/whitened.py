"""The cosine of the main encoder's vectors, after a `matrix` has shrunk the directions that a whole corpus shares."""

from textkin.encoders.parts import Part
from textkin.encoders.vectors import unit
from textkin.signals.named import Group, Signals
from textkin.signals.pairs import Pairs


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    texts = pairs.texts
    return {
        "cosine": pairs.product(
            texts.once(part, lambda: unit(texts.main @ part.arrays["matrix"], in_place=True))
        )
    }
