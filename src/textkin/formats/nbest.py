"""N-best lists as Moses, Joshua, cdec and Marian write them: `number ||| text ||| features ||| total`."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from textkin.formats.cells import quoted
from textkin.formats.hypotheses import Hypothesis
from textkin.runtime.errors import TextkinError

START = re.compile(r"\s*\d+\s*\|\|\|")
_ALIGNMENT = re.compile(r"\s*(?:(?:\d+(?:-\d+)?=-?\d+(?:--?\d+)?|\d+-\d+)(?:\s+|$))*")
_MARK = re.compile(r"(?:^| )\|(\d+)-(\d+)(?:,[^|]*)?\|(?= |$)")
# A decoder skips a few sentences at most, so a longer gap is a wrong number.
_LONGEST_GAP = 1000


def read_nbest(lines: Iterable[str], name: str, system: str) -> Iterator[tuple[int, list[Hypothesis]]]:
    """Yield each sentence's first line number and its hypotheses. A sentence that is skipped has none."""
    current, start, closing = 0, 1, None
    found: list[Hypothesis] = []
    for at, line in enumerate(lines, 1):
        if not line or line.isspace():
            continue
        try:
            fields = line.split("|||")
            closing = _closing(fields) if closing is None else closing
            number, hypothesis = _parsed(fields, closing, system, line)
            if not 0 <= number - current <= _LONGEST_GAP:
                raise ValueError(_disorder(number, current))
        except ValueError as error:
            raise TextkinError(f"{name}, line {at}, {error}.") from error
        while current < number:
            yield start, found
            current, start, found = current + 1, at, []
        found.append(hypothesis)
    if found:
        yield start, found


def nbest_line(number: int, hypothesis: Hypothesis, score: float) -> str:
    """The line as it was read, or else a new one."""
    origin = hypothesis.origin
    return origin if isinstance(origin, str) else f"{number} ||| {hypothesis.text} |||  ||| {score:g}"


def _disorder(number: int, current: int) -> str:
    if number < current:
        return f"goes back from sentence {current} to {number}. Put it in order with: sort -s -n -k1,1"
    return f"jumps from sentence {current} to {number}. Sentences are numbered by source line, from 0"


def _closing(fields: list[str]) -> int:
    """How many of features and total follow the text. The first line settles it, so a line cut short is noticed."""
    return min(len(fields) - 2, 2) if len(fields) > 1 else 2


def _parsed(fields: list[str], closing: int, system: str, line: str) -> tuple[int, Hypothesis]:
    if len(fields) < 2 + closing:
        form = " ||| ".join(["number", "text", "features", "total"][: 2 + closing])
        raise ValueError(f'is not of the form "{form}"')
    if not fields[0].strip().isdecimal():
        raise ValueError(f"starts with {quoted([fields[0].strip()])}, not with a sentence number")
    # The text may hold ||| itself, so the other fields are taken from the right.
    alignments = []
    while len(fields) > 2 + closing and closing and _ALIGNMENT.fullmatch(fields[-1]):
        alignments.append(fields.pop().strip())
    score = _number(fields.pop(), "total") if closing == 2 else None
    names, values = _features(fields.pop()) if closing else ((), [])
    if closing == 1 and names == ("feature",):
        score, names, values = values[0], (), []
    if len(fields) > 2 and fields[-1].strip() and _ALIGNMENT.fullmatch(fields[-1]):
        alignments.append(fields.pop().strip())
    text = "|||".join(fields[1:]).strip(" \t")
    if text.endswith("|") and _MARK.search(text):
        text, marked = _unmarked(text)
        alignments.append(marked)
    alignment = max(alignments, key=lambda each: ("=" in each, bool(each))) if alignments else ""
    return int(fields[0]), Hypothesis(text, system, score, names, values, alignment, line)


def _unmarked(text: str) -> tuple[str, str]:
    """The text without its `|i-j|` marks, and the phrases that they close."""
    parts = _MARK.split(text)
    spans, done = [], 0
    for phrase, first, last in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        size = len(phrase.split())
        spans.append(f"{first}-{last}={done}-{done + size - 1}")
        done += size
    return "".join(parts[::3]).strip(" "), " ".join(spans)


def _number(text: str, what: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"has {quoted([text.strip()])} where its {what} should be a finite number")


def _features(field: str) -> tuple[tuple[str, ...], list[float]]:
    """Reads `lm: -1 -2`, `LM0= -1 -2`, `lm_0=-1` and bare numbers."""
    labels = []
    numbers: list[str] = []
    for token in field.split():
        if token[-1] in "=:":
            labels.append((token[:-1], len(numbers)))
        elif "=" in token:
            label, _, token = token.rpartition("=")
            labels.append((label, len(numbers)))
            numbers.append(token)
        else:
            numbers.append(token)
    try:
        values = list(map(float, numbers))
        sound = math.isfinite(sum(values))
    except ValueError:
        sound = False
    return _names(tuple(labels), len(numbers)), values if sound else [_number(n, "feature") for n in numbers]


@lru_cache(maxsize=256)
def _names(labels: tuple[tuple[str, int], ...], count: int) -> tuple[str, ...]:
    """A label with several numbers gives `lm_0`, `lm_1` and so on, even if it is written again for each."""
    spans = list(pairwise([("feature", 0), *labels, ("", count)]))
    if empty := [label for (label, start), (_, end) in spans[1:] if start == end]:
        raise ValueError(f"has no number for the feature {quoted(empty[:1])}")
    places: dict[str, list[int]] = {}
    for (label, start), (_, end) in spans:
        places.setdefault(label, []).extend(range(start, end))
    names = {
        place: f"{label}_{at}" if len(found) > 1 else label
        for label, found in places.items()
        for at, place in enumerate(found)
    }
    return tuple(names[place] for place in range(count))
