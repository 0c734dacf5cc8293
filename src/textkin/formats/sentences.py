"""Joins inputs of hypotheses with their source and references, a sentence at a time."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from textkin.formats.candidates import is_header, table_sentences
from textkin.formats.cells import as_text, quoted
from textkin.formats.hypotheses import Hypothesis, Sentence
from textkin.formats.lines import file_name, read_lines
from textkin.formats.nbest import START, read_nbest
from textkin.formats.read import (
    INFERRED,
    TABLE_ENDINGS,
    ReadOptions,
    ending,
    read_data,
    read_table,
)
from textkin.formats.table import Table
from textkin.runtime.errors import TextkinError
from textkin.runtime.progress import counted, note

_PEEKED_LINES = 5
_MOST_FILES = 32


@dataclass
class Stream:
    """An input that has something for each sentence, with the line or row on which that starts."""

    name: str
    items: Iterator[tuple[int, Any]]
    unit: str = "line"
    table: Table | None = None
    """The table whose rows are the hypotheses."""
    column: Table | None = None
    """The frame whose one column is a system's output."""


@dataclass
class Sentences:
    """It can be gone through once, and holds one sentence at a time unless it was given a table."""

    inputs: list[Stream]
    labels: list[str]
    """The name of each input as a system. A lone input's is blank."""
    source: Stream | None = None
    references: list[Stream] = field(default_factory=list)

    def __iter__(self) -> Iterator[Sentence]:
        missing = []
        for number, items in enumerate(
            together([*self.inputs, *filter(None, [self.source]), *self.references])
        ):
            sentence, *others = items[: len(self.inputs)]
            sentence.number = number
            for stream, other in zip(self.inputs[1:], others, strict=True):
                if sentence.source and other.source and sentence.source.split() != other.source.split():
                    raise TextkinError(
                        f"Sentence {number + 1} of {stream.name} is {quoted([other.source])}, where an earlier input "
                        f"has {quoted([sentence.source])}. Put the tables in the same order, or join them."
                    )
                sentence.source = sentence.source or other.source
                sentence.references = sentence.references or other.references
                sentence.hypotheses += other.hypotheses
            if self.source:
                sentence.source = items[len(self.inputs)]
            if self.references:
                sentence.references = items[-len(self.references) :]
            if not sentence.hypotheses:
                missing.append(number)
                sentence.hypotheses = [Hypothesis("")]
            yield sentence
        if missing:
            note(
                f"{counted(len(missing), 'sentence')} had no hypothesis and got a blank one. "
                f"The first is number {missing[0]}, counting from 0."
            )


def together(streams: list[Stream]) -> Iterator[list[Any]]:
    """The items of each sentence. The streams must end together, but for blank lines at the end."""
    for done in count():
        found = [next(stream.items, None) for stream in streams]
        if None not in found:
            yield [each[1] for each in found if each]
            continue
        for stream, first in zip(streams, found, strict=True):
            for place, item in chain([first], stream.items) if first else ():
                if not _is_blank(item):
                    raise _miscount(streams[found.index(None)], stream, done, place)
        return


def _miscount(short: Stream, long: Stream, done: int, place: int) -> TextkinError:
    advice = "Each input needs one line, or one list, for every sentence."
    if short.table is not None:
        advice = "Rows with the same source are one sentence, unless --id tells them apart."
    return TextkinError(
        f"{short.name} ends after {counted(done, 'sentence')}, but {long.name} has more, "
        f"at {long.unit} {place}. {advice}"
    )


def _is_blank(item: str | Sentence) -> bool:
    texts = [item] if isinstance(item, str) else [each.text for each in item.hypotheses]
    return not any(map(str.strip, texts))


def read_sentences(
    inputs: Sequence[object],
    source: object = None,
    reference: object = None,
    options: ReadOptions = INFERRED,
    *,
    text: Sequence[str] | None = None,
    id: str | None = None,
    samples: int | None = None,
) -> Sentences:
    if not inputs:
        raise TextkinError("rerank needs an n-best list, a file for each system, or a table of candidates.")
    if samples is not None and samples < 1:
        raise TextkinError(f"--samples must be 1 or more, not {samples}.")
    reader = _Reader(options, text, id, samples, paired=source is None)
    labels = _labels(inputs)
    streams = [reader.open(each, label) for each, label in zip(inputs, labels, strict=True)]
    if samples and any(stream.table is not None for stream in streams):
        raise TextkinError("--samples goes with plain lines, not with a table of candidates.")
    if (text or id) and all(stream.table is None for stream in streams):
        raise TextkinError(f"--{'text' if text else 'id'} goes with a table of candidates.")
    return Sentences(
        streams,
        labels,
        None if source is None else read_texts(source, "the source", options),
        [read_texts(each, "the reference", options) for each in reference_sets(reference)],
    )


def reference_sets(reference: Any) -> list[object]:
    """A list of texts is one reference. A list of files, or of such lists, is several."""
    if not isinstance(reference, list | tuple):
        return [] if reference is None else [reference]
    # One real file among a few strings is enough, so that a mistyped name is reported as one.
    few = [each for each in reference if isinstance(each, str)] if len(reference) <= _MOST_FILES else []
    named = any(map(os.path.isfile, map(os.path.expanduser, few)))
    return list(reference) if named or any(map(_is_whole, reference)) else [reference]


def _is_whole(value: object) -> bool:
    return isinstance(value, os.PathLike) or (
        isinstance(value, Iterable) and not isinstance(value, str | bytes)
    )


def read_texts(given: object, name: str, options: ReadOptions) -> Stream:
    """A text for each sentence, from lines or from a table of one column."""
    if isinstance(given, str | os.PathLike) and ending(Path(given)) not in TABLE_ENDINGS:
        return Stream(file_name(Path(given)), enumerate(read_lines(Path(given), options.encoding), 1))
    table = read_table(given, options, name=name)
    if len(table.columns) != 1:
        raise TextkinError(
            f"Give {name} as lines, a list or one column. {table.name} has {len(table.columns)}."
        )
    return Stream(table.name, enumerate(table.strings(table.columns[0]), 1), "row")


def _labels(inputs: Sequence[object]) -> list[str]:
    """A name for each system: its file's, with the folder if need be, or else its place."""
    if len(inputs) == 1:
        return [""]
    if paths := [Path(each) for each in inputs if isinstance(each, str | os.PathLike)]:
        for names in ([path.name for path in paths], list(map(str, paths))):
            if len(set(names)) == len(inputs):
                return names
    return [f"input {place}" for place in range(1, len(inputs) + 1)]


@dataclass(frozen=True)
class _Reader:
    options: ReadOptions
    text: Sequence[str] | None
    id: str | None
    samples: int | None
    paired: bool
    """Whether a tuple of two is a source and a candidate, as it is when no source is given apart."""

    def open(self, given: object, label: str) -> Stream:
        name = label or "the hypotheses"
        if isinstance(given, str | os.PathLike) and ending(Path(given)) not in TABLE_ENDINGS:
            return self._lines(Path(given), label)
        if isinstance(given, list | tuple) and self._is_nested(given):
            lists = ([Hypothesis(as_text(text), label) for text in texts] for texts in given)
            return Stream(name, enumerate((Sentence(0, each) for each in lists), 1), "row")
        table = read_table(given, self.options, name=name)
        if len(table.columns) == 1:
            texts = self._plain(table.strings(table.columns[0]), table.name, label)
            return Stream(table.name, texts, "row", column=None if table.from_list else table)
        return self._rows(table, label)

    def _is_nested(self, rows: Sequence[object]) -> bool:
        pairs = self.paired and all(isinstance(row, tuple) and len(row) == 2 for row in rows)
        return not pairs and all(type(row) in (list, tuple) for row in rows)

    def _lines(self, path: Path, label: str) -> Stream:
        name, stream = file_name(path), read_lines(path, self.options.encoding)
        head = list(islice(stream, _PEEKED_LINES))
        lines, filled = chain(head, stream), [line for line in head if line.strip()]
        starts = [bool(START.match(line)) for line in filled]
        if ending(path) == ".nbest" or 2 * sum(starts) >= max(len(starts), 1):
            return Stream(name, ((at, Sentence(0, found)) for at, found in read_nbest(lines, name, label)))
        if filled and (is_header(filled[0]) or self.text or self.options.separator):
            options = ReadOptions("utf-8", self.options.separator, self.options.header_row)
            return self._rows(read_data("\n".join(lines).encode(), name, "", options), label)
        return Stream(name, self._plain(lines, name, label))

    def _plain(self, lines: Iterable[str], name: str, label: str) -> Iterator[tuple[int, Sentence]]:
        size, rest = self.samples or 1, iter(lines)
        for start in count(1, size):
            texts = list(islice(rest, size))
            if len(texts) == size:
                yield start, Sentence(0, [Hypothesis(text, label) for text in texts])
            elif any(map(str.strip, texts)):
                raise TextkinError(
                    f"{name}, line {start}, starts a list of {len(texts)}, and --samples is {size}."
                )
            else:
                return

    def _rows(self, table: Table, label: str) -> Stream:
        found = table_sentences(table, self.text, self.id, label)
        rows = (int(sentence.hypotheses[0].origin or 0) + 1 for sentence in found)
        return Stream(table.name, zip(rows, found, strict=True), "row", table)
