"""The comparisons of wording, with those that need a lexicon: rare shared words, and unknown and corrected ones."""

from textkin.encoders.parts import Part
from textkin.signals.named import Group, Signals
from textkin.signals.pairs import Pairs
from textkin.signals.reading import reading_of
from textkin.signals.sequences import shared, sided
from textkin.signals.stored.wording import compared


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    reading = reading_of(pairs.texts)
    unknown, rarest = pairs.texts.once(
        part, lambda: (reading.tokens.counts @ reading.unknown, reading.rarity**4)
    )
    return (
        compared(part, pairs, reading.tokens, reading.joined)
        | sided("unknown", pairs, unknown)
        | sided("corrected", pairs, reading.corrected)
        | shared(pairs, reading.tokens, {"rare": reading.rarity, "rarest": rarest})
    )
