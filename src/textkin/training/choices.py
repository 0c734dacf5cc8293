"""The settings of a training run, and the changes that `--set` makes to them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from textkin.runtime.errors import TextkinError

Changes = Mapping[str, object] | Sequence[str] | str
_TRUTHS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


@dataclass(frozen=True)
class Setting:
    """Its kind is that of `default`, or `kind` where the default is None and so left to the data."""

    default: Any
    help: str
    choices: tuple[str, ...] = ()
    least: float = 0
    most: float = math.inf
    kind: type | None = None

    def read(self, name: str, given: object) -> Any:
        kind, text = self.kind or type(self.default), str(given).strip()
        if kind is bool:
            value, wanted = _TRUTHS.get(text.lower()), "true or false"
        elif kind is str:
            return self._checked(name, text, text if text in (self.choices or [text]) else None, self._listed)
        else:
            value, wanted = self._number(kind, text), self._range(kind)
        return self._checked(name, text, value, wanted)

    @property
    def _listed(self) -> str:
        return f"one of {', '.join(self.choices)}"

    def _number(self, kind: type, text: str) -> Any:
        try:
            value = kind(text)
        except ValueError:
            return None
        return value if math.isfinite(value) and self.least <= value <= self.most else None

    def _range(self, kind: type) -> str:
        upper = f" to {self.most:g}" if math.isfinite(self.most) else ""
        return f"a {'whole ' * (kind is int)}number from {self.least:g}{upper}"

    @staticmethod
    def _checked(name: str, text: str, value: Any, wanted: str) -> Any:
        if value is None:
            raise TextkinError(f'--set {name} must be {wanted}, not "{text}".')
        return value


def choose(settings: Mapping[str, Setting], changes: Changes | None, owner: str) -> dict[str, Any]:
    """Every setting's value. `changes` is a mapping, or texts of the form `key=value`."""
    chosen = {name: setting.default for name, setting in settings.items()}
    for key, given in _pairs(changes or {}):
        name = key.strip().lower().replace("-", "_")
        if name not in settings:
            known = f"Its settings are {', '.join(settings)}." if settings else "It has none."
            raise TextkinError(f'{owner} has no setting "{key.strip()}". {known}')
        chosen[name] = settings[name].read(name, given)
    return chosen


def _pairs(changes: Changes) -> list[tuple[str, object]]:
    if isinstance(changes, Mapping):
        return list(changes.items())
    texts = [changes] if isinstance(changes, str) else changes
    for text in texts:
        if "=" not in text:
            raise TextkinError(f'--set takes KEY=VALUE, such as epochs=2, not "{text}".')
    return [text.partition("=")[::2] for text in texts]
