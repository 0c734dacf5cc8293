"""The settings that recipes over words share, and the text steps that they choose."""

from collections.abc import Mapping
from typing import Any

from textkin.training.choices import Setting

# In the order in which they are applied.
_STEPS = {
    "lower": "Lower-case the texts.",
    "contractions": "Expand English contractions.",
    "numbers": "Replace numbers and currency signs by words.",
    "words": "Split into words and drop punctuation. Without it, split at white space.",
}
SPELLING = Setting(True, "Correct an unknown word to the likeliest near one, sparing names.")
VOCABULARY = Setting(100_000, "The most words kept, beside those of your texts that --vectors has.", least=1)


def step_settings(**defaults: bool) -> dict[str, Setting]:
    return {name: Setting(default, _STEPS[name]) for name, default in defaults.items()}


def chosen_steps(settings: Mapping[str, Any]) -> list[str]:
    return [name for name in _STEPS if settings.get(name)]
