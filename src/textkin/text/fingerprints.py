"""Numbers that stand for texts, the same on every machine, from which the texts cannot be read back."""

import hashlib
from collections.abc import Iterable

import numpy as np


def fingerprints(texts: Iterable[str]) -> np.ndarray:
    return np.frombuffer(
        b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts), "<i8"
    )
