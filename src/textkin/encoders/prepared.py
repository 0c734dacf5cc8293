"""The files derived from a checkpoint, made once and kept so that later runs start fast."""

import json
import os
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tokenizers import Tokenizer

from textkin.encoders.checkpoint import Checkpoint, damaged
from textkin.runtime.atomic import replacing
from textkin.runtime.errors import TextkinError
from textkin.runtime.settings import cache_folder

# Raise it with any change to the graphs, the tables or the probes: it retires prepared files and cached vectors.
_VERSION = 1

Loaded = TypeVar("Loaded")


@cache
def _stand_in() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="textkin-")


def writable_cache() -> Path:
    """The cache folder, or one that lasts for this process where that cannot be written."""
    folder = cache_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return Path(_stand_in().name)
    return folder if os.access(folder, os.W_OK) else Path(_stand_in().name)


class Prepared:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.key = f"{checkpoint.fingerprint}-{_VERSION}"
        self._lock = threading.RLock()
        self._loaded: dict[str, Any] = {}

    def load(self, name: str, write: Callable[[Path], object], read: Callable[[Path], Loaded]) -> Loaded:
        """Read a prepared file once, after writing it if this is its first use."""
        with self._lock:
            if name in self._loaded:
                return self._loaded[name]
            path = writable_cache() / "encoders" / self.key / name
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as draft:
                    write(draft)
            try:
                return self._loaded.setdefault(name, read(path))
            except Exception as error:  # Neither tokenizers nor ONNX Runtime has an error class to name.
                reason = str(error).splitlines()[0]
                raise TextkinError(
                    f"Cannot load {path} ({reason}). Delete it, and it is made again."
                ) from error

    def array(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        def write(draft: Path) -> None:
            with draft.open("wb") as stream:
                np.save(stream, compute())

        return self.load(f"{name}.npy", write, lambda path: np.asarray(np.load(path, mmap_mode="r")))

    @property
    def tokenizer(self) -> Tokenizer:
        return self.load("tokenizer.json", self._write_tokenizer, lambda path: Tokenizer.from_file(str(path)))

    def _write_tokenizer(self, draft: Path) -> None:
        file = self.checkpoint.file(self.checkpoint.body, "tokenizer.json")
        content = self.checkpoint.read(self.checkpoint.body, "tokenizer.json") | {
            "padding": None,
            "truncation": None,
        }
        if "model" not in content:
            raise damaged(file, "it has no model")
        merges = content["model"].get("merges")
        # Merges as strings instead of pairs load in about half the time.
        if merges and isinstance(merges[0], list) and not any(" " in left + right for left, right in merges):
            content["model"]["merges"] = [" ".join(pair) for pair in merges]
        draft.write_text(json.dumps(content, ensure_ascii=False, separators=(",", ":")), encoding="utf-8")
