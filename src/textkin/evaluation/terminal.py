"""An evaluation as plain aligned text."""

import unicodedata

from textkin.evaluation import tables
from textkin.evaluation.result import Evaluation

_NAME_LIMIT = 32


def summary(evaluation: Evaluation) -> str:
    parts = [f"{evaluation.task}: {tables.extent(evaluation)}", _aligned(tables.overall(evaluation))]
    others = [*tables.gains(evaluation), *tables.by_group(evaluation)]
    parts += [f"{table.title}\n{_aligned(table)}" for table in others]
    return "\n\n".join([*parts, "\n".join([*tables.notes(evaluation), *tables.signatures(evaluation)])])


def _aligned(table: tables.Table) -> str:
    rows = [table.header, *([_written(cell) for cell in row] for row in table.rows)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for name, *cells in rows:
        padded = [text.rjust(width) for text, width in zip(cells, widths[1:], strict=True)]
        lines.append("  ".join([name + " " * (widths[0] - _width(name)), *padded]))
    return "\n".join(lines)


def _written(cell: tables.Cell) -> str:
    if isinstance(cell, str):
        # A group's name comes from a file, and must not send control codes to the terminal.
        plain = "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in cell)
        return tables.shortened(plain, _NAME_LIMIT)
    return f"{tables.number(cell)} {tables.interval(cell)}".rstrip()


def _width(text: str) -> int:
    spacing = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)
