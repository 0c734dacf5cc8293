"""Notes and progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from textkin.runtime import settings

_PATIENCE_SECONDS = 1.0


def note(message: str) -> None:
    """Tell the user what the run chose or found, unless it is quiet."""
    if not settings.current().quiet:
        print(message, file=sys.stderr)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Write "1 row" or "1,200 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


@contextmanager
def progress(label: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield a function that takes each finished amount. A bar appears on a terminal once the work is long."""
    from tqdm import tqdm

    hidden = True if settings.current().quiet else None
    with tqdm(
        desc=label,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        delay=_PATIENCE_SECONDS,
        leave=False,
        disable=hidden,
    ) as bar:
        yield bar.update
