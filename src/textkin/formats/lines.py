"""A text file as a stream of lines, blank ones included, for files that are aligned by line."""

import codecs
import gzip
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from textkin.formats.cells import MAX_CELL
from textkin.formats.decoding import decoding, encoding_of, local, opening, unpacking
from textkin.runtime.errors import TextkinError

_BLOCK = 2**20


def file_name(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Only a line feed ends a line, or a carriage return in a file that starts with no line feed."""
    name, blocks = file_name(path), _blocks(path)
    head = next(blocks, b"")
    # Whole lines, since a block may end inside a character.
    sample = head if len(head) < _BLOCK else head[: head.rfind(b"\n") + 1] or head
    # Plain ASCII at the start says nothing of what follows, and UTF-8 fails loudly where it is wrong.
    encoding = encoding or (
        "utf-8" if sample.isascii() and b"\0" not in sample else encoding_of(sample, name)
    )
    done, rest, end = 0, "", ""
    with decoding(name, encoding):
        decoder = codecs.getincrementaldecoder(encoding)()
    for block in chain([head], blocks, [b""]):
        with decoding(name, encoding, done):
            text = rest + decoder.decode(block, final=not block)
        end = end or ("\r" if "\r" in text and "\n" not in text else "\n")
        *lines, rest = text.split(end)
        if not block and rest.strip("\ufeff"):
            lines.append(rest)
        for line in lines:
            # Files that were joined end to end have a byte-order mark at each seam.
            yield line.rstrip("\r").removeprefix("\ufeff")
        done += len(lines)
        if not block:
            return
        if len(rest) > MAX_CELL:
            raise TextkinError(
                f"{name}, line {done + 1}, has over {MAX_CELL:,} characters, which is the limit."
            )


def _blocks(path: Path) -> Iterator[bytes]:
    with opening(path), unpacking(file_name(path)), ExitStack() as stack:
        stream = sys.stdin.buffer if str(path) == "-" else stack.enter_context(local(path).open("rb"))
        source: io.BufferedIOBase = io.BufferedReader(stream)  # type: ignore[type-var]
        stack.callback(source.detach)
        if source.peek(2).startswith(b"\x1f\x8b"):  # type: ignore[attr-defined]
            source = gzip.GzipFile(fileobj=source)
        while block := source.read(_BLOCK):
            yield block
