"""What a stored network over words is fed, in training and in use, and how its graphs are run.

A tower (`tower.onnx`) reads one text's word vectors. A head (`head.onnx`) reads both texts, and the pair's signals.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from textkin.encoders.graphs import run_graph
from textkin.encoders.parts import Part
from textkin.encoders.vectors import unit
from textkin.runtime.threads import blocks, spread
from textkin.signals.named import Signals
from textkin.signals.pairs import Pairs
from textkin.signals.reading import Reading, places_in
from textkin.signals.sequences import swapped

_BLOCK = 128


def word_table(reading: Reading, characters: int, width: int | None) -> np.ndarray:
    """A row for each word and one for padding, before anything is learnt: zeros if `width` is given.

    With `characters`, that many more columns count the characters of an unknown word.
    """
    words = reading.tokens.vocabulary
    table = np.zeros((len(words) + 1, width), np.float32) if width else reading.vectors
    if not characters:
        return table
    bags = np.zeros((len(table), characters), np.float32)
    for row in np.flatnonzero(reading.unknown).tolist():
        bags[row] = np.bincount([ord(each) % characters for each in words[row]], minlength=characters)
    return np.hstack([table, unit(bags)])


def tower_vectors(part: Part, reading: Reading) -> np.ndarray:
    """The tower's output for each text, with what the part learnt of each word added to its row."""
    tokens, table = (
        reading.tokens,
        word_table(reading, part.settings["characters"], part.settings["own_width"]),
    )
    if "changes" in part.arrays:
        places, table = places_in(part, tokens.vocabulary), table.copy()
        table[np.flatnonzero(places >= 0)] += part.arrays["changes"][places[places >= 0]]

    def run(rows: np.ndarray) -> np.ndarray:
        ids, real = tokens.padded(rows, part.settings["tokens"])
        return run_graph(part, "tower.onnx", table[ids], real.astype(np.float32))

    return by_length(run, tokens.lengths)


def by_length(
    work: Callable[[np.ndarray], np.ndarray], lengths: np.ndarray, runner: Callable[..., Iterator] = spread
) -> np.ndarray:
    """Run `work` on rows of like length, which need little padding, and give its results in the rows' order."""
    order = np.argsort(lengths, kind="stable")
    return np.concatenate([*runner(lambda each: work(order[each]), blocks(len(order), _BLOCK))])[
        np.argsort(order)
    ]


def word_grid(
    reading: Reading, left: np.ndarray, right: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each word against each: their cosine, whether they are one word, and each one's rarity. Then what is real."""
    (rows, real_rows), (columns, real_columns) = (reading.tokens.padded(side, most) for side in (left, right))
    cosines = reading.vectors[rows] @ reading.vectors[columns].transpose(0, 2, 1)
    down, across = rows[:, :, None], columns[:, None, :]
    rarities = (reading.rarity.take(ids, mode="clip") if len(reading.rarity) else 0 for ids in (down, across))
    real = (real_rows[:, :, None] & real_columns[:, None, :])[:, None].astype(np.float32)
    return np.stack(np.broadcast_arrays(cosines, down == across, *rarities), 1, dtype=np.float32) * real, real


def both_orders(values: Signals | Mapping[str, np.ndarray], names: Sequence[str], count: int) -> np.ndarray:
    """Those signals as rows: for the pairs as they are, and for the pairs swapped."""
    # A graph cannot take a table with no columns.
    columns = ([values[name] for name in each] or [np.zeros(count)] for each in (names, map(swapped, names)))
    return np.array([np.column_stack(each) for each in columns], np.float32)


def head_logits(
    part: Part,
    pairs: Pairs,
    signals: Signals,
    lengths: np.ndarray,
    inputs: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]],
) -> np.ndarray:
    """The mean over both orders of each pair, for a network that was trained on both."""
    sides, extra = (pairs.left, pairs.right), both_orders(signals, part.settings["signals"], len(pairs))

    def run(rows: np.ndarray) -> np.ndarray:
        logits = [
            run_graph(
                part, "head.onnx", *inputs(sides[order][rows], sides[1 - order][rows]), extra[order, rows]
            )
            for order in range(1 + part.settings["both_orders"])
        ]
        return np.mean(logits, axis=0)

    return by_length(run, pairs.ends(lengths)[1])
