"""From a path or a pipe to bytes, and from bytes in any encoding to UTF-8."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from textkin.runtime.errors import TextkinError

MAX_UNPACKED = 2 * 2**30


def local(path: str | os.PathLike) -> Path:
    # Path.expanduser would raise for a file that only happens to be called "~notes.csv".
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_bytes(path: Path, name: str) -> bytes:
    """Read to the end, once, since a pipe cannot be read again. Gzip is unpacked whatever its name."""
    with opening(path):
        data = sys.stdin.buffer.read() if str(path) == "-" else local(path).read_bytes()
    return _unpacked(data, name) if data.startswith(b"\x1f\x8b") else data


def _unpacked(data: bytes, name: str) -> bytes:
    whole = io.BytesIO()
    with unpacking(name), gzip.open(io.BytesIO(data)) as stream:
        while piece := stream.read(2**24):
            if whole.tell() + len(piece) > MAX_UNPACKED:
                raise TextkinError(f"{name} unpacks to over {MAX_UNPACKED >> 30} GiB. Split it.")
            whole.write(piece)
    return whole.getvalue()


def as_utf8(data: bytes, name: str, encoding: str | None) -> bytes:
    """Recode text as UTF-8, which takes up to four times less memory than one Python string."""
    if encoding is None:
        encoding = encoding_of(data, name)
    with decoding(name, encoding):
        return data.decode(encoding).removeprefix("\ufeff").encode()


def encoding_of(data: bytes, name: str) -> str:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, prefer_superset=True, max_bytes=max(len(data), 1))
    if found["encoding"] is None:
        raise TextkinError(f"{name} does not look like text. If it is, give --encoding, such as utf-8.")
    return found["encoding"]


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Turn a failure to read a file into a message."""
    try:
        yield
    except IsADirectoryError as error:
        raise TextkinError(f"{path} is a folder, where a file is needed.") from error
    except OSError as error:
        raise TextkinError(f"Cannot read {path}: {error.strerror or error}.") from error


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    """The same for gzip."""
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TextkinError(f"{name} is a gzip file that is damaged or cut short. Fetch it again.") from error


@contextmanager
def decoding(name: str, encoding: str, lines_before: int = 0) -> Iterator[None]:
    """The same for bytes that are not text in that encoding."""
    try:
        yield
    except LookupError as error:
        raise TextkinError(f'--encoding "{encoding}" is not known. Try utf-8, cp1252 or utf-16.') from error
    except UnicodeError as error:
        read = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = lines_before + read.count(b"\n") + 1
        raise TextkinError(f"{name}, line {line}, is not {encoding} text. Give its --encoding.") from error
