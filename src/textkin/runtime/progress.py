"""Notes and progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from textkin.runtime import settings

_PATIENCE_SECONDS = 1.0


def note(message: str) -> None:
    """Tell the user what the run chose or found, unless it is quiet."""
    if not settings.current().quiet:
        print(message, file=sys.stderr)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Write "1 row" or "1,200 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def progress_bar_class() -> Any:
    """A tqdm that appears on a terminal once the work is long, unless the run is quiet."""
    from tqdm import tqdm

    manner = {"delay": _PATIENCE_SECONDS, "leave": False, "disable": settings.current().quiet or None}

    class Bar(tqdm):  # type: ignore[misc]  # tqdm ships no types
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | manner)

    return Bar


@contextmanager
def progress(label: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield a function that takes each finished amount."""
    with progress_bar_class()(desc=label, total=total, unit=f" {unit}", unit_scale=True) as bar:
        yield bar.update
