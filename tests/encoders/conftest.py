import json
import shutil

import numpy as np
import pytest

from textkin.encoders.checkpoint import Checkpoint
from textkin.encoders.hub import Source
from textkin.encoders.prepared import Prepared
from textkin.encoders.transformer.engine import TransformerEncoder


@pytest.fixture(scope="session")
def prepare():
    """Open a checkpoint as a new process would, with nothing held in memory."""
    return lambda name: Prepared(Checkpoint(Source(str(name))))


@pytest.fixture(scope="session")
def engine(prepare):
    return lambda name, **options: TransformerEncoder(prepare(name), **options)


@pytest.fixture(scope="session")
def text_of():
    """Make a text of exactly that many tokens, the two special ones included."""
    words = ["red", "blue", "green", "wool", "silk", "hat", "scarf", "tea", "rice", "the", "of", "not"]
    return lambda tokens, seed=0: " ".join(np.random.default_rng([tokens, seed]).choice(words, tokens - 2))


@pytest.fixture
def altered(tmp_path):
    """Copy a folder. For each named file, a dict is merged in, None deletes it, and text replaces it."""

    def alter(original, changes=()):
        folder = shutil.copytree(original, tmp_path / f"encoder-{len(list(tmp_path.iterdir()))}")
        for name, change in dict(changes).items():
            file = folder / name
            if change is None:
                file.unlink()
                continue
            if isinstance(change, dict):
                change = json.dumps((json.loads(file.read_text()) if file.exists() else {}) | change)
            file.write_text(change)
        return folder

    return alter
