"""The options that every verb takes, and the run that they set up."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict

from textkin.formats.read import ReadOptions, read_table
from textkin.formats.table import Table
from textkin.formats.write import check_output, write_table
from textkin.models.folder import check_destination
from textkin.models.model import Model
from textkin.models.presets import choose_model
from textkin.runtime import settings
from textkin.runtime.errors import TextkinError
from textkin.runtime.threads import single_blas

Place = str | os.PathLike[str]
STANDARD_OUTPUT = "-"


class Options(TypedDict, total=False):
    """docs/reference.md says what each does."""

    model: Model | Place | None
    preset: str | None
    encoder: Place | None
    max_tokens: int | None
    threads: int | None
    no_cache: bool
    quiet: bool
    encoding: str | None
    separator: str | None
    header_row: int | None
    sheet: str | None


class Run:
    def __init__(self, options: Options) -> None:
        self._options = options
        self.reading = ReadOptions(*map(options.get, ("encoding", "separator", "header_row", "sheet")))  # type: ignore[arg-type]

    @cached_property
    def model(self) -> Model:
        get = self._options.get
        return choose_model(get("model"), get("preset"), get("encoder"), get("max_tokens"))

    def read(self, source: object, name: str) -> Table:
        return read_table(source, self.reading, name=name)

    def destination(
        self, output: Place | None, inputs: Iterable[object], endings: tuple[str, ...] | None = None
    ) -> Path | None:
        """The file to write, if any, once it is known that it can be written and is no input."""
        inputs = list(inputs)
        if sum(isinstance(source, str) and source == "-" for source in inputs) > 1:
            raise TextkinError("Only one input can come from standard input.")
        path = None if output in (None, STANDARD_OUTPUT) else Path(output or "").expanduser()
        check_output(path, [*inputs, self._options.get("model"), self._options.get("encoder")], endings)
        return path

    def model_destination(self, output: Place) -> Path:
        path = Path(output).expanduser()
        check_destination(path)
        start = self._options.get("model")
        if isinstance(start, str | os.PathLike) and Path(start).expanduser().resolve() == path.resolve():
            raise TextkinError(
                f"Writing {path} would overwrite the model given to --model. Choose another name."
            )
        return path


@contextmanager
def running(options: Options) -> Iterator[Run]:
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"There is no option {unknown[0]!r}.")
    chosen = settings.Settings(
        options.get("threads"), not options.get("no_cache"), bool(options.get("quiet"))
    )
    with settings.using(chosen), single_blas:
        yield Run(options)


def delivered(table: Table, output: Place | None, path: Path | None) -> Any:
    """Write the table if there is an `output`, and give it back as the kind that came in."""
    if output is not None:
        write_table(table, path)
    return table.native()


def one_of(value: str, choices: Iterable[str], what: str) -> str:
    if value not in choices:
        raise TextkinError(f'{what} must be one of {", ".join(choices)}, not "{value}".')
    return value
