"""The state of a network in training, kept on disk so that the same command picks up after an interruption."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from textkin.runtime.atomic import replacing
from textkin.runtime.errors import TextkinError
from textkin.runtime.progress import note


def identity(things: Iterable[object]) -> str:
    """A name that changes with any of these tensors, arrays, texts and settings."""
    digest = hashlib.sha256()
    for thing in things:
        found = thing.detach().cpu().numpy() if isinstance(thing, torch.Tensor) else thing
        digest.update(found.tobytes() if isinstance(found, np.ndarray) else repr(found).encode())
    return digest.hexdigest()[:24]


def read(file: Path) -> dict[str, Any] | None:
    if not file.exists():
        return None
    try:
        return torch.load(file, map_location="cpu", weights_only=True)
    except Exception:  # torch has no one error class for a damaged file.
        note(f"The checkpoint {file} cannot be read, so this network starts again.")
        return None


def write(file: Path, state: dict[str, Any]) -> None:
    """A full disk costs the chance to resume, not the training."""
    try:
        with replacing(file) as draft:
            torch.save(state, draft)
    except (TextkinError, RuntimeError) as error:
        note(f"Going on without a checkpoint ({str(error).splitlines()[0]})")
