"""A network whose tower reads each text once, and whose head joins the two results."""

from textkin.encoders.parts import Part
from textkin.signals.named import Group, Signals
from textkin.signals.networks import head_logits, tower_vectors
from textkin.signals.pairs import Pairs
from textkin.signals.reading import reading_of


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    reading = reading_of(pairs.texts)
    vectors = pairs.texts.once(part, lambda: tower_vectors(part, reading))
    lengths = reading.tokens.lengths
    return {
        "logit": head_logits(
            part, pairs, signals, lengths, lambda left, right: (vectors[left], vectors[right])
        )
    }
