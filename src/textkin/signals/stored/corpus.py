"""Shared n-grams, weighted by how rare a corpus found them, and whether the texts are like that corpus at all.

The part's arrays are those of `Statistics`. Its setting `familiar` gives the commonness at which a text starts to count
as the corpus's own, and that from which it counts in full.
"""

import numpy as np
from scipy import sparse

from textkin.encoders.lexical import with_values
from textkin.encoders.parts import Part
from textkin.encoders.statistics import Statistics
from textkin.signals.named import Group, Signals
from textkin.signals.pairs import Pairs

# Chosen on SemRel's train and dev splits, where 2.5 to 3.5 do about as well.
_STEEPNESS = 3
# Meaning above spelling by the first of these may be a translation, and by the second is taken for one.
_TRANSLATED = (0.35, 0.5)


def commonness(statistics: Statistics, grams: sparse.csr_array) -> np.ndarray:
    """How much commoner than an unseen n-gram each text's are in the corpus, as a mean logarithm."""
    found = with_values(grams, statistics.rarity.max() - statistics.rarity[grams.indices])
    return found.sum(axis=1) / np.maximum(np.diff(grams.indptr), 1)


def _of_texts(part: Part, grams: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    statistics = part.once("statistics", lambda: Statistics(**part.arrays))
    weights = (statistics.rarity[grams.indices] / statistics.rarity.max()) ** np.float32(_STEEPNESS)
    familiar = np.interp(commonness(statistics, grams), part.settings["familiar"], (0, 1))
    return with_values(grams, weights), with_values(grams, weights**2).sum(axis=1) + 1e-9, familiar


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    weighted, masses, known = pairs.texts.once(part, lambda: _of_texts(part, pairs.texts.grams))
    shared, (lighter, heavier), familiar = pairs.product(weighted), pairs.ends(masses), pairs.ends(known)[0]
    meaning = signals["meaning.cosine" if pairs.texts.encoders.contextual else "static.cosine"]
    return {
        "covered": np.sqrt(shared / heavier),
        "contained": np.sqrt(shared / lighter),
        "mass": np.log1p(shared),
        "familiar": familiar,
        # Which spellings are rare tells nothing about a translation, even between two of the corpus's languages.
        "say": familiar * np.interp(meaning - signals["spelling.cosine"], _TRANSLATED, (1, 0)),
    }
