"""Writes that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from textkin.runtime.errors import TextkinError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path beside `path`. The file or folder made there replaces `path` if the block succeeds."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".textkin-{uuid.uuid4().hex}.part")
    if os.path.islink(target):  # noqa: PTH114  (Path raises on a name that is too long)
        raise TextkinError(f"Cannot write {path}: it is a link that leads back to itself.")
    try:
        yield draft
        _flush(draft)
        if target.exists():
            shutil.copymode(target, draft)
        _swap(draft, target)
    except OSError as error:
        raise TextkinError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif draft.exists():
            draft.unlink()


def _flush(draft: Path) -> None:
    for file in [draft, *draft.rglob("*")]:
        if file.is_file():
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())


def _swap(draft: Path, target: Path) -> None:
    if not (draft.is_dir() and target.is_dir()):
        draft.replace(target)
        return
    # No portable call exchanges two folders, so the old one steps aside and returns on failure.
    old = target.rename(draft.with_suffix(".old"))
    try:
        draft.rename(target)
    except BaseException:
        old.rename(target)
        raise
    shutil.rmtree(old, ignore_errors=True)
