"""How often each text occurred among the training pairs, and its id: how far into them it first did.

These tell how a set was sampled, not what its texts mean. The part holds the sorted `fingerprints` of the training
texts, and for each of the `signals` in its settings a value for each, then the value for any other text.
"""

import numpy as np

from textkin.encoders.parts import Part
from textkin.signals.named import Group, Signals
from textkin.signals.pairs import Pairs
from textkin.text.fingerprints import fingerprints


def compared(name: str, first: np.ndarray, second: np.ndarray) -> Group:
    return {
        f"{name}_least": np.minimum(first, second),
        f"{name}_most": np.maximum(first, second),
        f"{name}_difference": np.abs(first - second),
    }


def of_pairs(part: Part, pairs: Pairs, signals: Signals) -> Group:
    def look_up() -> np.ndarray:
        known, asked = part.arrays["fingerprints"], fingerprints(pairs.texts.texts)
        places = np.minimum(np.searchsorted(known, asked), len(known) - 1)
        return np.where(known[places] == asked, places, -1)

    places = pairs.texts.once(part, look_up)
    found: Group = {}
    for name in part.settings["signals"]:
        found |= compared(name, *(part.arrays[name][places[side]] for side in (pairs.left, pairs.right)))
    return found
