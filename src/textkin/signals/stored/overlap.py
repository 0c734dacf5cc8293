"""Jaccard's and Dice's coefficients over two texts' sets of tokens.

The part's `tokens` is `whitespace`, `words` or `grams`, and its `stop_words` are left out in whatever case they are.
If its `rarity` is above 0, a token weighs as that power of its rarity by the arrays, which are those of `Statistics`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from textkin.encoders.lexical import COLUMNS, count_grams, with_values
from textkin.encoders.parts import Part
from textkin.encoders.statistics import Statistics
from textkin.signals.named import Group, Signals
from textkin.signals.pairs import Pairs
from textkin.text.fingerprints import fingerprints
from textkin.text.normalise import fold
from textkin.text.steps import tokenise, without_stop_words

STEPS = {"whitespace": (), "words": ("lower", "words"), "grams": ("lower",)}


def token_sets(texts: Sequence[str], settings: Mapping[str, Any]) -> sparse.csr_array:
    """A 1 for each token of each text, in hashed columns."""
    kind, stops = settings["tokens"], settings["stop_words"]
    if kind == "grams":
        listed = set(map(fold, stops))
        kept = (" ".join(word for word in fold(text).split() if word not in listed) for text in texts)
        return count_grams(list(kept)).sign()
    tokens = without_stop_words(tokenise(texts, STEPS[kind]), {"": stops}, [""] * len(texts))
    places = tokens.owners, fingerprints(tokens.vocabulary)[tokens.ids] % COLUMNS
    return sparse.csr_array((np.ones(len(tokens.ids), np.float32), places), (len(texts), COLUMNS)).sign()


def _weighted(part: Part, texts: Sequence[str]) -> tuple[sparse.csr_array, np.ndarray]:
    """Rows whose products are the weight that they share, and each one's whole weight."""
    sets = token_sets(texts, part.settings)
    if power := part.settings["rarity"]:
        sets = with_values(sets, Statistics(**part.arrays).rarity[sets.indices] ** np.float32(power / 2))
    return sets, with_values(sets, sets.data**2).sum(axis=1)


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    sets, sizes = pairs.texts.once(part, lambda: _weighted(part, pairs.texts.texts))
    both = np.maximum(sizes[pairs.left] + sizes[pairs.right], 1).astype(np.float64)
    shared = np.minimum(pairs.product(sets), both / 2)
    found = {"jaccard": shared / (both - shared), "dice": 2 * shared / both}
    # A head that passes one of these on gives the coefficient itself as the score.
    return found | {
        f"{name}_logit": np.log((each + 1e-8) / (1 - each + 1e-8)) for name, each in found.items()
    }
