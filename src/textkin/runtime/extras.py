"""Libraries that only an extra installs."""

from importlib import import_module
from types import ModuleType

from textkin.runtime.errors import TextkinError


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a library, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise TextkinError(
            f"{purpose} needs {error.name or module}, from the {extra} extra. "
            f'In textkin\'s source folder, run: pip install ".[{extra}]"'
        ) from error
