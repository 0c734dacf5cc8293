"""The tables and words that the terminal and the report share."""

import math
from dataclasses import dataclass

from textkin.evaluation.bootstrap import Figure
from textkin.evaluation.result import MODEL, Evaluation
from textkin.runtime.progress import counted

Cell = str | int | float | Figure | None


_TITLES = {"auc": "AUC", "mrr": "MRR", "ndcg": "nDCG@10", "top_one": "Top-1", "bleu": "BLEU", "chrf": "chrF"}
_UNITS = {"match": ("query", "queries"), "rerank": ("sentence", "sentences")}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]


def title(figure: str) -> str:
    return _TITLES.get(figure) or figure.replace("_", " ").capitalize()


def number(value: int | float | Figure | None) -> str:
    if isinstance(value, Figure):
        value = value.value
    if value is None or math.isnan(value):
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def interval(cell: Cell) -> str:
    if not isinstance(cell, Figure) or math.isnan(cell.low):
        return ""
    return f"[{cell.low:.3f}, {cell.high:.3f}]"


def shortened(text: str, limit: int) -> str:
    text = " ".join(text.split()) or "(blank)"
    return text if len(text) <= limit else text[: limit - 1] + "…"


def extent(evaluation: Evaluation) -> str:
    """Write "1,200 pairs in 3 groups"."""
    groups = evaluation.estimates.groups
    rows = counted(evaluation.estimates.overall.count, *_unit(evaluation))
    return f"{rows} in {counted(len(groups), 'group')}" if groups else rows


def notes(evaluation: Evaluation) -> list[str]:
    """What the intervals are, and how each system decided."""
    lines = [f"Brackets hold 95% bootstrap intervals over {_unit(evaluation)[1]}."]
    if own := evaluation.cuts.get(MODEL):
        lines.append(f"The model decides at {number(own['threshold'])}.")
    others = [(name, at) for name, cut in evaluation.cuts.items() if name != MODEL for at in cut.values()]
    if cuts := ", ".join(f"{name} {number(cut)}" for name, cut in others if not math.isnan(cut)):
        kind = "fixed k" if evaluation.task == "match" else "F1 threshold"
        lines.append(f"Baselines decide at their best {kind} on these labels: {cuts}.")
    if evaluation.comparisons:
        lines.append("p is from a paired bootstrap. The oracle takes each list's best by the references.")
    return lines


def signatures(evaluation: Evaluation) -> list[str]:
    return [
        *(f"{title(name)}|{text}" for name, text in evaluation.metric_signatures.items()),
        evaluation.signature,
    ]


def gains(evaluation: Evaluation) -> list[Table]:
    return [
        Table(
            f"The model against the {name}",
            ["", "gain", "p"],
            [[title(figure), each.gain, each.p] for figure, each in figures.items()],
        )
        for name, figures in evaluation.comparisons.items()
    ]


def overall(evaluation: Evaluation) -> Table:
    systems = evaluation.estimates.overall.systems
    rows: list[list[Cell]] = [
        [title(name), *(figures.get(name) for figures in systems.values())] for name in evaluation.figures
    ]
    return Table("Figures", ["", *systems], rows)


def by_group(evaluation: Evaluation) -> list[Table]:
    """The headline figure of every system, and then the model's other figures."""
    estimates = evaluation.estimates
    if estimates.group_mean is None:
        return []
    sections = [*estimates.groups.items(), ("Mean of groups", estimates.group_mean)]

    def compared(figure: str) -> Table:
        rows: list[list[Cell]] = [
            [name, section.count, *(figures[figure] for figures in section.systems.values())]
            for name, section in sections
        ]
        rows[-1][1] = None
        return Table(
            f"{title(figure)} by group", ["", _unit(evaluation)[1], *estimates.overall.systems], rows
        )

    headline, *others = evaluation.figures
    if len(others) == 1:
        return [compared(headline), compared(*others)]
    rest: list[list[Cell]] = [
        [name, *(section.systems[MODEL][figure].value for figure in others)] for name, section in sections
    ]
    return [compared(headline), Table("The model's other figures by group", ["", *map(title, others)], rest)]


def _unit(evaluation: Evaluation) -> tuple[str, str]:
    return _UNITS.get(evaluation.task, ("pair", "pairs"))
