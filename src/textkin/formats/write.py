"""Writing tables, vectors and lines, whole or not at all."""

import gzip
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
import polars as pl

from textkin.formats.cells import as_json, text_series
from textkin.formats.decoding import local
from textkin.formats.read import ending
from textkin.formats.table import Table
from textkin.formats.terminal import inert, show
from textkin.formats.workbook import write_workbook
from textkin.runtime.atomic import replacing
from textkin.runtime.errors import TextkinError

_TEXT_ENDINGS = (".csv", ".tsv", ".jsonl", ".txt")
ENDINGS = (*_TEXT_ENDINGS, ".parquet", ".xlsx")
_BATCH_ROWS = 50_000
_SPOOL_BYTES = 2**24


def check_output(
    path: str | Path | None, inputs: Iterable[object], endings: Sequence[str] | None = None
) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    if path is None:
        return
    path = Path(path)
    try:
        _check_place(path)
    except (OSError, RuntimeError) as error:
        raise TextkinError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from error
    for source in inputs:
        if isinstance(source, str | os.PathLike) and _holds(os.fspath(source), path):
            raise TextkinError(f"Writing {path} would overwrite an input. Choose another name.")
    _check_ending(path, ENDINGS if endings is None else endings)


def _check_place(path: Path) -> None:
    folder = path.resolve().parent
    if path.is_dir():
        raise TextkinError(f"{path} is a folder. Give -o the name of a file.")
    if path.exists() and not path.is_file():
        raise TextkinError(f"{path} is not an ordinary file. Leave out -o to write to standard output.")
    if not folder.is_dir():
        raise TextkinError(f"Cannot write {path}: there is no folder {folder}.")
    if not os.access(folder, os.W_OK):
        raise TextkinError(f"Cannot write {path}: the folder {folder} is read-only.")


def _holds(source: str, output: Path) -> bool:
    """Whether an input is the output by any name, or is a folder, such as an index, that holds it."""
    try:
        given = os.fstat(sys.stdin.fileno()) if source == "-" else local(source).stat()
        return any(os.path.samestat(given, place.stat()) for place in (output, *output.resolve().parents))
    except (OSError, ValueError):
        return False


def _check_ending(path: Path, endings: Sequence[str]) -> None:
    packable = ending(path) in _TEXT_ENDINGS or not _is_gzip(path)
    if endings and not (ending(path) in endings and packable):
        raise TextkinError(f"Cannot tell what format to give {path}. End its name with {', '.join(endings)}.")


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def write_table(table: Table, path: Path | None) -> None:
    """Write in the format that the ending names. With no path, show the table or pipe it as CSV."""
    if path is None:
        if sys.stdout.isatty():
            show(table)
        else:
            _write_texts(_delimited(table, ","), None)
        return
    _check_ending(path, ENDINGS)
    kind = ending(path)
    if kind == ".xlsx":
        with replacing(path) as draft:
            write_workbook(table, draft)
    elif kind == ".parquet":
        with _opened(path) as stream:
            table.polars().write_parquet(stream)
    elif kind == ".jsonl":
        _write_texts(_json_lines(table), path)
    elif kind == ".txt" and len(table.columns) == 1:
        write_lines(table.strings(table.columns[0]), path)
    else:
        _write_texts(_delimited(table, "," if kind == ".csv" else "\t"), path)


def write_vectors(array: np.ndarray, path: Path) -> None:
    with _opened(path) as stream:
        np.save(stream, array, allow_pickle=False)


def write_lines(lines: Iterable[str], path: Path | None) -> None:
    """The lines may be a stream that fails half way, so for standard output they wait in a temporary file."""

    def ended() -> Iterator[str]:
        for number, text in enumerate(lines, 1):
            if "\n" in text:
                raise TextkinError(f"Text {number} holds a line break, so it cannot be one line. Write .csv.")
            yield (inert(text) if shown else text) + "\n"

    shown = path is None and sys.stdout.isatty()
    if path is not None:
        _write_texts(ended(), path)
        return
    with SpooledTemporaryFile(
        _SPOOL_BYTES, "w+", encoding="utf-8", errors="backslashreplace", newline=""
    ) as spool:
        for text in ended():
            spool.write(text)
        spool.seek(0)
        _write_texts(spool, None)


def _delimited(table: Table, separator: str) -> Iterator[str]:
    def flat(cells: pl.Series) -> pl.Series:
        if not (cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean)):
            cells = text_series(cells.name, table.strings(cells.name))
        if cells.dtype.is_float():
            return cells.fill_nan(None)
        # polars quotes an empty string, which only a single column needs in order to keep its row.
        return cells.replace("", None) if cells.dtype == pl.String else cells

    frame = pl.DataFrame({cells.name: flat(cells) for cells in table.polars()})
    blank = '""' if frame.width == 1 else ""
    for start in range(0, max(len(frame), 1), _BATCH_ROWS):
        batch = frame.slice(start, _BATCH_ROWS)
        yield batch.write_csv(separator=separator, include_header=start == 0, null_value=blank)


def _json_lines(table: Table) -> Iterator[str]:
    columns = table.columns
    for row in zip(*map(table.values, columns), strict=True):
        # JSON has no NaN and no infinity.
        values = (None if isinstance(value, float) and not np.isfinite(value) else value for value in row)
        yield as_json(dict(zip(columns, values, strict=True))) + "\n"


def _write_texts(texts: Iterable[str], path: Path | None) -> None:
    encoded = (text.encode(errors="backslashreplace") for text in texts)
    if path is not None:
        with _opened(path) as stream:
            stream.writelines(encoded)
    elif hasattr(sys.stdout, "buffer"):
        # As bytes, so that a pipe gets UTF-8 and unchanged line breaks under any locale.
        sys.stdout.flush()
        sys.stdout.buffer.writelines(encoded)
        sys.stdout.buffer.flush()
    else:
        sys.stdout.writelines(texts)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with replacing(path) as draft, draft.open("wb") as stream:
        if _is_gzip(path):
            # With no name and no time in it, the same table gives the same bytes.
            with gzip.GzipFile("", "wb", 6, stream, mtime=0) as packed:
                yield packed
        else:
            yield stream
