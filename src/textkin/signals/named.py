"""Signals by name. A name is `group.signal`, and a group is measured when one of its signals is first read."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from textkin.runtime.errors import TextkinError

Group = dict[str, np.ndarray]
FROZEN = "frozen_"
"""Before a group of pairs' signals, it asks for them by the encoders as they were before fine-tuning."""


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def unknown(name: str) -> TextkinError:
    return TextkinError(
        f'The model reads a signal "{name}" that this textkin lacks. Upgrade textkin, or train it again.'
    )


class Signals(ABC):
    """Stored models refer to signals by name, so a signal's meaning never changes: a new one gets a new name."""

    def __init__(self) -> None:
        self._groups: dict[str, Group] = {}

    @abstractmethod
    def measure(self, group: str) -> Group:
        """A value, or a row of values, for each pair."""

    def group(self, name: str) -> Group:
        if name not in self._groups:
            self._groups[name] = self.measure(name)
        return self._groups[name]

    def __getitem__(self, name: str) -> np.ndarray:
        group, _, signal = name.partition(".")
        if signal not in self.group(group):
            raise unknown(name)
        return self.group(group)[signal]

    def only(self, rows: np.ndarray) -> "Signals":
        """The signals of those rows. A subclass with costly ones measures them for these rows alone."""
        return Rows(self, rows)

    def _method(self, group: str) -> Callable[..., Group]:
        """A subclass measures a group with the method of that name after an underscore."""
        if not callable(method := getattr(self, f"_{group}", None)):
            raise unknown(group)
        return method

    def names(self, *groups: str) -> list[str]:
        return [f"{group}.{signal}" for group in groups for signal in self.group(group)]


class Rows(Signals):
    """Some rows of other signals."""

    def __init__(self, signals: Signals, rows: np.ndarray) -> None:
        super().__init__()
        self._signals, self._rows = signals, rows

    def measure(self, group: str) -> Group:
        return {name: values[self._rows] for name, values in self._signals.group(group).items()}

    def only(self, rows: np.ndarray) -> Signals:
        return self._signals.only(self._rows[rows])
