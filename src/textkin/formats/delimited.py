"""Reading CSV and its relatives: finding the separator, and splitting rows without losing one."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from textkin.formats.cells import MAX_CELL
from textkin.formats.header import SAMPLE_ROWS, first_table_row, grid_table, is_data, known_names
from textkin.formats.table import Table
from textkin.runtime.errors import TextkinError
from textkin.runtime.progress import note

_SEPARATORS = "\t,;|"
_SPELLED = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " ", "none": ""}
_SEPARATOR_LINE = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
# The csv module needs a separator even for one column. Decoded text never holds a lone surrogate.
_NO_SEPARATOR = "\ud800"
_SAMPLE_BYTES = 2**18


@dataclass(frozen=True)
class Layout:
    """How the first rows look under one separator."""

    separator: str
    width: int
    agreement: float
    known: int
    spaced: bool
    titled: bool

    @property
    def evident(self) -> bool:
        """Whether this is a table even if nothing else says so. Prose has a space after each comma."""
        return self.known > 0 or (self.width > 1 and self.agreement >= 0.9 and not self.spaced)


def find_layout(data: bytes, separator: str | None) -> Layout:
    """The layout under the separator that the user or the file names, or else under the likeliest."""
    if separator is not None:
        chosen = _SPELLED.get(separator.casefold(), separator)
        if len(chosen) > 1 or chosen in ('"', "\r", "\n"):
            raise TextkinError(f'--separator must be one character, "tab" or "none", not {separator!r}.')
        return _layout(data, chosen)
    if declared := _SEPARATOR_LINE.match(data):
        return _layout(data, declared[1].decode())
    single = _layout(data, "")
    layouts = [_layout(data, separator) for separator in _SEPARATORS]
    plausible = [layout for layout in layouts if _is_plausible(layout, single)]
    return max(
        plausible, key=lambda it: (it.known > 0, it.agreement, not it.spaced, it.known), default=single
    )


def _is_plausible(layout: Layout, single: Layout) -> bool:
    if layout.width < 2:
        return False
    if layout.titled:
        # Either a title above a table, or the header of one column whose texts hold commas.
        regular = layout.agreement > 0.5 and not layout.spaced
        return layout.known > single.known or (regular and not single.known)
    return layout.known > 0 or layout.agreement >= 0.9 or not layout.spaced


def _layout(data: bytes, separator: str) -> Layout:
    rows = [row for _, row in islice(_rows(data[:_SAMPLE_BYTES], separator, errors="ignore"), SAMPLE_ROWS)]
    if not rows:
        return Layout(separator, 0, 0.0, 0, False, False)
    at = first_table_row(rows)
    header = rows[at]
    agreement = sum(len(row) == len(header) for row in rows[at:]) / len(rows[at:])
    known = 0 if is_data(rows[at:]) else known_names(header)
    spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    return Layout(separator, len(header), agreement, known, spaced and separator != "\t", at > 0)


def is_tabbed(data: bytes) -> bool:
    """Whether a plain text file is a table, as Excel saves one."""
    if b"\t" not in data:
        return False
    layout = _layout(data, "\t")
    if layout.width > 1 and layout.known:
        return True
    widths = {len(row) for _, row in _rows(data, "\t")}
    return len(widths) == 1 and any(sum(map(bool, row)) > 1 for _, row in _rows(data, "\t"))


def read_delimited(data: bytes, name: str, layout: Layout, header_row: int | None) -> Table:
    try:
        found = list(_rows(data, layout.separator, strict=True, skipinitialspace=layout.spaced))
    except _BadQuoteError as error:
        found = _unquoted(data, layout)
        if not found:
            raise TextkinError(f"{name}, line {error.line}, {error.problem}") from error
        note(f"{name} does not quote its cells (see line {error.line}), so quotation marks are read as text.")
    else:
        # Where nothing is quoted, a mark that opens one text and one that ends a later text swallow rows.
        spans_lines = (
            layout.separator == "\t" and layout.width > 1 and data.strip().count(b"\n") >= len(found)
        )
        if spans_lines and len(plain := _unquoted(data, layout)) > len(found):
            found = plain
            note(f"Every line of {name} is a whole row, so quotation marks are read as text.")
    return grid_table([row for _, row in found], [line for line, _ in found], name, header_row)


def _unquoted(data: bytes, layout: Layout) -> list[tuple[int, list[str]]]:
    """The rows with quotation marks as plain text, as many TSV files mean them, if that gives a table."""
    if layout.separator not in ("\t", ""):
        return []
    found = list(_rows(data, layout.separator, quoting=csv.QUOTE_NONE))
    whole = found and found[-1][0] == len(data.rstrip().splitlines())
    return found if whole and len({len(row) for _, row in found}) == 1 else []


class _BadQuoteError(Exception):
    def __init__(self, line: int, error: csv.Error) -> None:
        self.line = line
        self.problem = (
            f"has a cell of over {MAX_CELL:,} characters, which is the limit. Is a quotation mark left open?"
            if "field limit" in str(error)
            else 'opens a quoted cell that does not close properly. Write a " inside a quoted cell as "".'
        )


def _rows(
    data: bytes, separator: str, errors: str = "strict", **dialect: Any
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not empty, with the line on which it starts."""
    # The limit is shared by the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    stream = io.TextIOWrapper(io.BytesIO(data), "utf-8", errors, newline="")
    reader = csv.reader(stream, delimiter=separator or _NO_SEPARATOR, **dialect)
    if _SEPARATOR_LINE.match(data):
        next(reader)
    line, started = reader.line_num + 1, False
    try:
        for row in reader:
            # In a single column, "" is how a blank text is told from an empty line.
            if any(map(str.strip, row)) or (row and started and not separator):
                started = True
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        if dialect.get("strict"):
            raise _BadQuoteError(line, error) from error
