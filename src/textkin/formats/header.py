"""Finding the header in a grid of cells, below any title, and the columns under it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from textkin.formats import names
from textkin.formats.cells import MAX_COLUMNS, as_text, check_width, quoted
from textkin.formats.table import Table, table_of, unused_name
from textkin.runtime.errors import TextkinError
from textkin.runtime.progress import counted, note

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 20
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,:/ -]*")


def known_names(row: Sequence[str]) -> int:
    return sum(map(names.is_known, row[:MAX_COLUMNS]))


def shape(cell: str) -> str:
    """What the ids of one column share: "Q17" and "Q204" are both "Q0"."""
    return re.sub(r"\d+", "0", cell.strip())


def first_table_row(rows: Sequence[Sequence[str]]) -> int:
    """The position of the header, if titles stand above it, or else 0. No row is empty."""
    spans = [max((at + 1 for at, cell in enumerate(row) if cell.strip()), default=0) for row in rows]
    wide = Counter(span for span in spans if span > 1)
    if not wide:
        return _lone_header([row[0] for row in rows])
    usual = wide.most_common(1)[0][0]
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        filled = [cell for cell in row if cell.strip()]
        below = rows[at + 1] if at + 1 < len(rows) else []
        # Both "Exported:,Monday" and a row of group names can be as wide as the table under them.
        grouping = len(filled) < len(row) and known_names(below) > max(known_names(row), len(below) / 2)
        if not filled or (filled[0].rstrip().endswith(":") and not known_names(row)) or grouping:
            continue
        if spans[at] >= usual or (len(filled) > 1 and known_names(row) * 2 > len(filled)):
            return 0 if is_data(rows[at:]) else at
    return 0


def _lone_header(cells: Sequence[str]) -> int:
    """In a single column, only a familiar name above phrases shows that what came before was a title."""
    at = next((at for at, cell in enumerate(cells[:4]) if names.is_known(cell)), 0)
    phrases = [len(cell.split()) > 1 for cell in cells[at + 1 :]]
    return at if at and len(cells[at].split()) == 1 and 2 * sum(phrases) > len(phrases) else 0


def is_data(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row reads as one more row of the table, rather than as its header."""
    first = rows[0]
    if names.is_known(first[0]) or known_names(first) > 1:
        return False
    for cell, below in zip(first, rows[1] if len(rows) > 1 else first, strict=False):
        digits = sum(map(str.isdigit, cell[:200]))
        if _NUMBER.fullmatch(cell) and (_NUMBER.fullmatch(below) or not below):
            return True
        if len(rows) > 1 and digits and shape(cell) == shape(below):
            return True
        if len(rows) > 1 and digits > 2 and len(cell) == len(below) and " " not in cell:
            return True
    filled = [cell.strip() for cell in first if cell.strip()]
    # Short phrases are names above long texts, but data above more phrases like themselves.
    alike = len(rows) > 1 and 2 * len("".join(first)) >= len("".join(rows[1]))
    phrases = (len(cell.split()) > (1 if alike else 4) or cell[-1] in ".?!。？！" for cell in filled)
    return all(phrases) and not known_names(first)


def grid_table(rows: list[list[Any]], lines: list[int], name: str, header_row: int | None) -> Table:
    """Make a table of the rows that are not empty, given the line on which each starts."""
    if not rows:
        raise TextkinError(f"{name} is empty.")
    check_width(max(map(len, rows)), name)
    start = _first_data_row(rows, lines, name, header_row)
    header = [as_text(cell) for cell in rows[start - 1]] if start else [""] * len(rows[0])
    body = _evened(rows[start:], lines[start:], len(header), name)
    columns: dict[str, Sequence[Any]] = {}
    for at, title in enumerate(header):
        cells = [row[at] for row in body]
        if not title.strip():
            if len(header) > 1 and not any(as_text(cell).strip() for cell in cells):
                continue
            # pandas saves its index under an empty name, which goes back as it came.
            if not start or title in columns:
                title = f"column_{len(columns) + 1}"
        column = unused_name(title, columns)
        if column != title:
            note(f"{name} has the column {quoted([title])} twice. The second is read as {quoted([column])}.")
        columns[column] = cells
    return table_of(columns, name)


def _first_data_row(rows: list[list[Any]], lines: list[int], name: str, header_row: int | None) -> int:
    if header_row == 0:
        return 0
    if header_row is not None:
        if header_row not in lines:
            raise TextkinError(f"--header-row is {header_row}, but no row of {name} starts on that line.")
        return lines.index(header_row) + 1
    sample = [[as_text(cell) for cell in row] for row in rows[:SAMPLE_ROWS]]
    if at := first_table_row(sample):
        note(f"{name}: the header is on line {lines[at]}, below a title. --header-row chooses another.")
    elif is_data(sample):
        note(f"{name} seems to have no header. If it has, give --header-row {lines[0]}.")
        return 0
    return at + 1


def _evened(rows: list[list[Any]], lines: list[int], width: int, name: str) -> list[list[Any]]:
    """Give every row the header's width, where that cannot move a cell into the wrong column."""
    widths = set(map(len, rows))
    if widths <= {width}:
        return rows
    # One row that ends in a spare empty cell may hold a stray separator. When all do, it is a habit.
    if len(widths) == 1 and min(widths) > width and not any("".join(row[width:]).strip() for row in rows):
        return rows
    short = []
    for at, row in enumerate(rows):
        if len(row) == width:
            continue
        below = rows[at + 1] if at + 1 < len(rows) else row
        broken = len(row) + len(below) == width + 1 and shape(row[0]) != shape(below[0])
        if len(row) > width or len(row) == 1 or broken:
            culprit = "the separator" if len(row) > width else "a line break"
            raise TextkinError(
                f"{name}, line {lines[at]}, has {counted(len(row), 'cell')} where the table has {width}. "
                f"Put double quotes around a text that holds {culprit}, "
                "or give --separator or --header-row if the layout was misread."
            )
        short.append(lines[at])
        row.extend([""] * (width - len(row)))
    note(f"{name}: {counted(len(short), 'row')} ended early (see line {short[0]}); missing cells are blank.")
    return rows
