"""Reading a table from a file, a pipe, a list or a frame."""

import io
import json
import os
import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from textkin.formats.cells import check_sizes, check_width, quoted
from textkin.formats.decoding import as_utf8, local, read_bytes
from textkin.formats.delimited import find_layout, is_tabbed, read_delimited
from textkin.formats.table import Table, table_of
from textkin.formats.workbook import read_workbook
from textkin.runtime.errors import TextkinError

_DELIMITED = (".csv", ".tsv", ".tab", ".psv")
_JSON = (".jsonl", ".ndjson", ".json")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_ENDINGS = (*_DELIMITED, *_JSON, *_WORKBOOKS, ".parquet")
_ACCEPTED = "Give a path, a list of texts, tuples or dicts, or a pandas, polars or Arrow table."


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file. `header_row` counts lines from 1, and 0 means no header."""

    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    sheet: str | int | None = None


INFERRED = ReadOptions()


def read_table(source: object, options: ReadOptions = INFERRED, *, name: str = "the table") -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, str) and not names_file(source):
        raise TextkinError(f"{quoted([source])} is not a file. To give texts, put them in a list.")
    if isinstance(source, str | os.PathLike):
        return _read_file(Path(source), options)
    table = _read_object(source, name)
    if not table.columns:
        raise TextkinError(f"{name} has no columns.")
    return table


def ending(path: Path) -> str:
    """The ending that names a file's format, before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def names_file(text: str) -> bool:
    """Whether a string is a file, or was surely meant as one."""
    known = ending(Path(text)) in (*TABLE_ENDINGS, ".txt")
    return text == "-" or known or (bool(text) and os.path.exists(local(text)))  # noqa: PTH110


def _read_object(source: Any, name: str) -> Table:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.Series):
        source = source.to_frame(source.name or "text")
    if isinstance(source, pl.DataFrame):
        check_sizes(source, name)
        return Table(name, source)
    if isinstance(source, np.ndarray):
        source = source.tolist()
    if not isinstance(source, list | tuple):
        # Imported here because narwhals takes time to load, and files do not need it.
        from textkin.formats.frames import read_frame

        if (table := read_frame(source, name)) is not None:
            return table
    if isinstance(source, Mapping | Set | str | bytes | io.IOBase) or not isinstance(source, Iterable):
        raise TextkinError(f"Cannot read {name} from a {type(source).__name__}. {_ACCEPTED}")
    return table_of(_columns(list(source), name), name, from_list=True)


def _columns(rows: list[Any], name: str) -> dict[str, list[Any]]:
    """Turn rows of one form (texts, tuples or dicts) into columns."""

    def form(row: object) -> str:
        if isinstance(row, list | tuple | np.ndarray):
            return f"a list of {len(row)}"
        return "a dict" if isinstance(row, dict | Mapping) else "a single value"

    first = form(rows[0] if rows else "")
    if set(map(type, rows)) != {str}:
        for number, row in enumerate(rows, 1):
            if form(row) != first:
                raise TextkinError(f"Row {number} of {name} is {form(row)}, but row 1 is {first}.")
    if first == "a single value":
        return {"text": rows}
    if first == "a dict":
        keys = dict.fromkeys(key for row in rows for key in row)
        check_width(len(keys), name)
        return {str(key): [row.get(key) for row in rows] for key in keys}
    fields = getattr(rows[0], "_fields", None) or [f"text_{at + 1}" for at in range(len(rows[0]))]
    return {field: [row[at] for row in rows] for at, field in enumerate(fields)}


def _read_file(path: Path, options: ReadOptions) -> Table:
    name = "standard input" if str(path) in ("-", "/dev/stdin") else path.name
    return read_data(read_bytes(path, name), name, ending(path), options)


def read_data(data: bytes, name: str, kind: str, options: ReadOptions) -> Table:
    """Read the content of a file whose ending is `kind`."""
    if data.startswith(b"PAR1\x15") or kind == ".parquet":
        return _read_parquet(data, name)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or kind in _WORKBOOKS:
        return read_workbook(data, name, options.sheet, options.header_row)
    data = as_utf8(data, name, options.encoding)
    if kind in _JSON or (kind not in (*_DELIMITED, ".txt") and re.match(rb'\s*(\{\s*"|\[\s*[{\["])', data)):
        return table_of(_columns(_json_rows(data, name), name) or {"text": []}, name)
    told = options.separator is not None
    if kind == ".txt" and not told:
        if not is_tabbed(data):
            return _read_lines(data, name, options.header_row)
        return read_delimited(data, name, find_layout(data, "\t"), options.header_row)
    layout = find_layout(data, options.separator)
    if told or kind in _DELIMITED or layout.evident or (options.header_row and layout.width > 1):
        return read_delimited(data, name, layout, options.header_row)
    return _read_lines(data, name, options.header_row)


def _read_parquet(data: bytes, name: str) -> Table:
    try:
        frame = pl.read_parquet(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise TextkinError(f"{name} is not a Parquet file, or is damaged or cut short.") from error
    return _read_object(frame, name)


def _read_lines(data: bytes, name: str, header_row: int | None) -> Table:
    # Not str.splitlines, which also splits at form feeds and U+2028 and would misalign parallel files.
    end = b"\n" if b"\n" in data else b"\r"
    lines = [line.decode().rstrip("\r") for line in data.removesuffix(end).split(end)] if data else []
    return table_of({"text": lines[header_row or 0 :]}, name)


def _json_rows(data: bytes, name: str) -> list[Any]:
    """Read JSON values one after another, however they are laid out. A lone array holds the rows."""
    text, decoder, gap = data.decode(), json.JSONDecoder(strict=False), re.compile(r"\S")
    rows, at = [], 0
    while start := gap.search(text, at):
        try:
            row, at = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            line = text.count("\n", 0, getattr(error, "pos", start.start())) + 1
            problem = getattr(error, "msg", "a value is too long or too deeply nested")
            raise TextkinError(f"{name}, line {line}, is not valid JSON: {problem}.") from error
        rows.append(row)
    if len(rows) != 1:
        return rows
    if isinstance(rows[0], dict) and rows[0] and all(isinstance(v, dict | list) for v in rows[0].values()):
        raise TextkinError(
            f"{name} holds one nested object. Save it as an array of rows, or as a row a line."
        )
    return rows[0] if isinstance(rows[0], list) else rows
