"""What came with the hypotheses: the decoder's features, and the system that wrote each.

Settings: `features` to read, those that are `required`, whether the lists were `scored`, and the `systems`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from textkin.encoders.parts import Part
from textkin.formats.cells import quoted
from textkin.formats.hypotheses import Sentence
from textkin.runtime.errors import TextkinError
from textkin.runtime.progress import counted, note
from textkin.signals.hypotheses import HypothesisSignals
from textkin.signals.named import Group


def of_hypotheses(part: Part, signals: HypothesisSignals) -> Group:
    names, systems = part.settings["features"], part.settings["systems"]
    # Against the list's mean, since a head works in single precision and the totals dwarf the differences.
    values = np.vstack([each - each.mean(axis=0) for each in (features(s, names) for s in signals.sentences)])
    found = {f"feature {name}": column for name, column in zip(names, values.T, strict=True)}
    if systems:
        writers = [
            np.array([[each.system == name for each in sentence.hypotheses] for name in systems], float)
            for sentence in signals.sentences
        ]
        columns = zip(np.hstack(writers), signals.agreement("chrf", writers).T, strict=True)
        for number, (wrote, agrees) in enumerate(columns, 1):
            found |= {f"system {number}": wrote, f"agrees with {number}": agrees}
    return found


def features(sentence: Sentence, names: Sequence[str]) -> np.ndarray:
    """A row for each hypothesis. Decoders leave out a feature that is 0."""
    columns = {name: at for at, name in enumerate(names)}
    layouts: dict[tuple[str, ...], list[int]] = {}
    for row, each in enumerate(sentence.hypotheses):
        layouts.setdefault(each.names, []).append(row)
    table = np.zeros((len(sentence.hypotheses), len(names) + 1))
    for layout, rows in layouts.items():
        places = [columns.get(name, len(names)) for name in layout]
        table[np.ix_(rows, places)] = [sentence.hypotheses[row].values for row in rows]
    return table[:, :-1]


def bound(part: Part, sample: Sequence[Sentence], inputs: Sequence[str]) -> Part:
    """The part with its systems named as these inputs are, once it is known that they have what it reads."""
    found = [each for sentence in sample for each in sentence.hypotheses]
    present = {name for layout in {each.names for each in found} for name in layout}
    advice = "Train it on lists like these, or leave out --model."
    if missing := [name for name in part.settings["required"] if name not in present]:
        theirs = f"have {quoted(sorted(present))}" if present else "have no features"
        raise TextkinError(
            f"The model reads the features {quoted(missing)}, but these lists {theirs}. {advice}"
        )
    if part.settings["scored"] and all(each.score is None for each in found):
        raise TextkinError(f"The model reads the decoder's score, which these lists lack. {advice}")
    known = part.settings["systems"]
    names = list(inputs) if len(inputs) > 1 else list(dict.fromkeys(each.system for each in found))
    if not known or set(known) == set(names) or (len(inputs) == 1 and not set(known).isdisjoint(names)):
        return part
    if len(inputs) != len(known) or any(
        name in known and name != old for name, old in zip(names, known, strict=True)
    ):
        raise TextkinError(
            f"The model weighs {counted(len(known), 'system')}: {quoted(known, 12)}. "
            "Give the output of each, in that order, or leave out --model."
        )
    note(f"Took the inputs for the model's systems in this order: {quoted(known, 12)}.")
    return replace(part, settings={**part.settings, "systems": names})
