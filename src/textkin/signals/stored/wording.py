"""Comparisons of wording that need no vocabulary: lengths, shared words, their order, and fuzzy scores."""

import numpy as np
import polars as pl
from rapidfuzz import fuzz

from textkin.encoders.parts import Part
from textkin.signals.named import Group, Signals
from textkin.signals.pairs import Pairs
from textkin.signals.sequences import lengths, likeness, order, shared, sided, swapped
from textkin.text.steps import Tokens, apply_steps, tokenise

_FUZZY = {
    "ratio": fuzz.ratio,
    "partial": fuzz.partial_ratio,
    "sorted": fuzz.token_sort_ratio,
    "set": fuzz.token_set_ratio,
    "partial_sorted": fuzz.partial_token_sort_ratio,
}
_COUNTED = {"non_ascii": r"\S*[^\x00-\x7f]\S*", "punctuation": r"\p{P}", "numbers": r"\d+(?:[.,]\d+)*"}


def compared(part: Part, pairs: Pairs, tokens: Tokens, joined: list[str]) -> Group:
    """For texts read as those tokens, which `joined` has with spaces between them."""

    def counted() -> tuple[Group, np.ndarray]:
        written = pl.Series(pairs.texts.texts, dtype=pl.String)
        counts = {name: written.str.count_matches(each) for name, each in _COUNTED.items()}
        counts["characters"] = written.str.len_chars()
        numeric = np.array([word[-1].isdecimal() for word in tokens.vocabulary], np.float32)
        return {name: values.cast(pl.Int64).to_numpy() for name, values in counts.items()}, numeric

    counts, numeric = pairs.texts.once((part, "counts"), counted)
    found = lengths("characters", pairs, counts["characters"]) | lengths("words", pairs, tokens.lengths)
    for name in _COUNTED:
        found |= sided(name, pairs, counts[name])
    found |= shared(pairs, tokens, {"words": None, "numbers": numeric}) | order("words", pairs, tokens)
    return found | likeness("fuzzy", pairs, joined, _FUZZY)


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    """A value that each text has is given as the lesser and the greater, so that order cannot matter."""

    def read() -> tuple[Tokens, list[str]]:
        joined = apply_steps(pairs.texts.texts, part.settings["steps"]).to_list()
        return tokenise(joined), joined

    found = compared(part, pairs, *pairs.texts.once(part, read))
    for name in [name for name in found if name.endswith("_first")]:
        stem, sides = name.removesuffix("first"), (found.pop(name), found.pop(swapped(name)))
        found |= {f"{stem}least": np.minimum(*sides), f"{stem}most": np.maximum(*sides)}
    return found
