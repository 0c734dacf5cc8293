"""Prints results."""

from collections.abc import Iterable, Sequence

import numpy as np


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as it comes."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(
            f"| {' | '.join(f'{cell:.3f}' if isinstance(cell, float | np.floating) else str(cell) for cell in row)} |",
            flush=True,
        )
