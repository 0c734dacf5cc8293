"""`textkin adapt`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import textkin
from textkin.cli.options import TRAINING, ModelOutput, Text, taking


@taking(TRAINING)
def adapt(
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="TEXT...", readable=False, help="Plain text files or tables, or - for standard input."
        ),
    ],
    output: ModelOutput,
    text: Text = None,
    **options: Any,
) -> None:
    """Learn a language or a subject from text with no labels."""
    textkin.adapt(*inputs, output=output, text=text, **options)
