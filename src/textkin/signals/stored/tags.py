"""The basic signals over spaCy's parts of speech, dependencies and entities, and where the root stands."""

import numpy as np

from textkin.encoders.parts import Part
from textkin.encoders.tagger import Tagged
from textkin.signals.named import Group, Signals
from textkin.signals.pairs import Pairs
from textkin.signals.reading import tagged
from textkin.signals.sequences import lengths, order, shared, sided
from textkin.text.steps import Tokens, tokenise


def _of_texts(read: Tagged) -> tuple[dict[str, Tokens], np.ndarray]:
    sequences = {
        "speech": tokenise(read.parts_of_speech),
        "dependencies": tokenise(read.dependencies),
        "entities": tokenise(read.entities, ["lower", "words"]),
        "entity_types": tokenise(read.entity_types),
    }
    return sequences, np.array(read.roots)


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    sequences, roots = pairs.texts.once(
        part, lambda: _of_texts(tagged(pairs.texts, part.settings["pipeline"]))
    )
    found = sided("root", pairs, roots) | lengths("tokens", pairs, sequences["speech"].lengths)
    for name, tokens in sequences.items():
        found |= shared(pairs, tokens, {name: None})
    for name in ("speech", "dependencies"):
        found |= order(name, pairs, sequences[name])
    return found
