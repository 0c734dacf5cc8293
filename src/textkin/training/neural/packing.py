"""Lays texts of any lengths end to end in rows of one width, so that almost no work goes to padding."""

from dataclasses import dataclass

import numpy as np

from textkin.search.runs import ranges

# Rows are a multiple of this wide. torch builds and keeps a kernel for every shape that it meets, which with free
# widths takes gigabytes and a tenth of the time.
_WIDTH_STEP = 32


@dataclass(frozen=True)
class Packing:
    text: np.ndarray
    """For each place in each row, the text that it holds, or -1."""
    position: np.ndarray
    """For each place, how far into its text it is."""
    places: np.ndarray
    """Where each token of the texts went, counting along the rows."""

    def laid(self, values: np.ndarray) -> np.ndarray:
        """A value for each token, in its place."""
        found = np.zeros(self.text.size, values.dtype)
        found[self.places] = values
        return found.reshape(self.text.shape)


def pack(lengths: np.ndarray) -> Packing:
    """The longest first, each into the first row with room."""
    width = -(-int(lengths.max()) // _WIDTH_STEP) * _WIDTH_STEP
    used, starts = np.zeros(len(lengths), np.int64), np.empty(len(lengths), np.int64)
    for text in np.argsort(-lengths, kind="stable"):
        row = np.argmax(used + lengths[text] <= width)
        starts[text] = row * width + used[row]
        used[row] += lengths[text]
    owner, places = ranges(starts, lengths)
    text, position = np.full((2, np.count_nonzero(used), width), [[[-1]], [[0]]])
    text.flat[places], position.flat[places] = owner, places - starts[owner]
    return Packing(text, position, places)
