"""Lengths, shared words, fuzzy scores, and counts of unusual words."""

import numpy as np
import polars as pl
from rapidfuzz import fuzz

from textkin.encoders.parts import Part
from textkin.signals.named import Group, Signals
from textkin.signals.pairs import Pairs
from textkin.signals.reading import reading_of
from textkin.signals.sequences import lengths, likeness, order, shared, sided
from textkin.signals.texts import Texts

_FUZZY = {
    "ratio": fuzz.ratio,
    "partial": fuzz.partial_ratio,
    "sorted": fuzz.token_sort_ratio,
    "set": fuzz.token_set_ratio,
    "partial_sorted": fuzz.partial_token_sort_ratio,
}
_COUNTED = {"non_ascii": r"\S*[^\x00-\x7f]\S*", "punctuation": r"\p{P}", "numbers": r"\d+(?:[.,]\d+)*"}


def _of_texts(texts: Texts) -> tuple[np.ndarray, Group, dict[str, np.ndarray | None]]:
    reading, written = reading_of(texts), pl.Series(texts.texts, dtype=pl.String)
    counts = {
        name: written.str.count_matches(each).cast(pl.Int64).to_numpy() for name, each in _COUNTED.items()
    }
    counts |= {"unknown": reading.tokens.counts @ reading.unknown, "corrected": reading.corrected}
    numeric = np.array([word[-1].isdecimal() for word in reading.tokens.vocabulary], np.float32)
    weights = {"words": None, "rare": reading.rarity, "rarest": reading.rarity**4, "numbers": numeric}
    return written.str.len_chars().cast(pl.Int64).to_numpy(), counts, weights


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    reading = reading_of(pairs.texts)
    characters, counts, weights = pairs.texts.once(part, lambda: _of_texts(pairs.texts))
    found = lengths("characters", pairs, characters) | lengths("words", pairs, reading.tokens.lengths)
    for name, values in counts.items():
        found |= sided(name, pairs, values)
    found |= shared(pairs, reading.tokens, weights) | order("words", pairs, reading.tokens)
    return found | likeness("fuzzy", pairs, reading.joined, _FUZZY)
