"""`textkin rerank`, and the options that `train` and `eval` take for it."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import textkin
from textkin.cli.options import option, taking

_LISTS = {
    "source": option(
        Path | None, "FILE", "Translations", "The source sentences, one a line.", readable=False
    ),
    "samples": option(int | None, "N", "Translations", "A plain file has this many lines for each sentence."),
}
_REFERENCES = _LISTS | {
    "reference": option(
        list[Path] | None,
        "FILE",
        "Translations",
        "Right translations. Repeat it for several.",
        readable=False,
    ),
    "tokenize": option(
        str | None,
        "NAME",
        "Translations",
        "BLEU's tokeniser: 13a, none, intl, zh, char, ja-mecab or ko-mecab.",
    ),
}
TRAIN_OPTIONS = _REFERENCES | {
    "corpus": option(
        tuple[Path, Path] | None, "SRC TGT", "Translations", "A parallel corpus, for cptm.", readable=False
    ),
    "phrase_table": option(
        Path | None, "FILE", "Translations", "A Moses phrase table, for cptm.", readable=False
    ),
}
EVAL_OPTIONS = _REFERENCES | {
    "sentences": option(
        str | None, "FILE", "Translations", "Also write every hypothesis's BLEU and chrF here."
    )
}


@taking(_LISTS)
def rerank(
    lists: Annotated[
        list[Path],
        Argument(
            metavar="NBEST",
            readable=False,
            help="An n-best list, a plain file for each system, or a table of source and candidate.",
        ),
    ],
    output: Annotated[
        str,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The file to write: lines, or a table if it ends with .csv, .tsv, .jsonl, .parquet or .xlsx.",
            show_default=False,
        ),
    ] = "-",
    all: Annotated[bool, Option("--all", metavar="", help="Write every hypothesis, best first.")] = False,
    text: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A table's source column, and then its candidate column."),
    ] = None,
    id: Annotated[str | None, Option(metavar="COL", help="A table's column of sentence ids.")] = None,
    **options: Any,
) -> None:
    """Choose the best translation of each sentence."""
    textkin.rerank(*lists, output=output, all=all, text=text or (), id=id, **options)
