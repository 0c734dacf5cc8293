"""Measures `adapt` and the IITK recipes on SemRel, and what adapting does to texts that are unlike its corpus."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import textkin
from benchmarks.datasets import A8, B12, PairSet, match_files, pairs, semrel_file
from benchmarks.display import show
from textkin.evaluation import metrics
from textkin.models.model import Model
from textkin.runtime import settings

Rows = Iterator[list[object]]


class Bench:
    def __init__(self, given: argparse.Namespace) -> None:
        self.given, self.data, self.running = given, given.data, {"quiet": True, "threads": given.threads}
        self.start = {"preset": given.preset, "encoder": given.encoder, **self.running}
        self.method = {"finetune": given.finetune, "recipe": given.recipe, "set": given.set}

    def file(self, language: str, split: str) -> Path:
        return semrel_file(self.given.semrel, language, split)

    def scores(self, found: PairSet, model: Model | None, task: str = "related") -> np.ndarray:
        options = {"model": model, **self.running} if model else self.start
        rows = textkin.score(list(zip(found.left, found.right, strict=True)), task=task, **options)
        return np.array([row["score"] for row in rows])

    def spearman(self, language: str, model: Model | None) -> float:
        found = pairs(self.file(language, self.given.split)).sample(self.given.scored)
        return metrics.spearman(found.labels, self.scores(found, model))

    def adapted(self, *inputs: object) -> Model:
        return textkin.adapt(*inputs, **self.method, **self.start)

    def semrel(self) -> Rows:
        """Spearman on SemRel, by the text that each language's model was adapted to"""
        yield ["Language", "Untrained", "The splits before the scored one", "The scored sentences"]
        figures = []
        for language in self.given.languages or B12:
            splits = [*["train"] * (language in A8), *["dev"] * (self.given.split == "test")]
            corpora = (
                [self.file(language, split) for split in splits],
                [self.file(language, self.given.split)],
            )
            models = [None, *(self.adapted(*files) if files else None for files in corpora)]
            figures.append([self.spearman(language, model) for model in models])
            yield [language, *figures[-1]]
        yield ["Mean", *(f"{mean:.4f}" for mean in np.mean(figures, axis=0))]

    def news(self) -> Rows:
        """After adapting to one language's news: SemRel in that language, and other languages and jobs"""
        yield [
            "Adapted to",
            "CPU time",
            "hau",
            "kin",
            "hau top-1",
            "STS-B",
            "English-German",
            "Quora AUC",
            "Tatoeba top-1",
        ]
        english, german = (
            pairs(self.data / f"pairs/stsb/{each}-{self.given.split}.csv") for each in ("en", "de")
        )
        across = PairSet(english.left, german.right, english.labels)
        hausa = pairs(self.file("hau", self.given.split))
        related = hausa.take(np.flatnonzero(hausa.labels > 0.6))
        quora = pairs(self.data / f"pairs/quora/{self.given.split}.csv").sample(1000)
        for language in (None, *(self.given.languages or ("hau", "kin"))):
            started = time.process_time()
            model = self.adapted(self.data / f"text/{language}.txt") if language else None
            taken = f"{time.process_time() - started:.0f} s" if language else ""
            options = {"model": model, **self.running} if model else self.start
            chosen = textkin.match(related.left, sorted(set(hausa.right)), top=1, **options)
            found = textkin.match(*match_files(self.data, "tatoeba/deu")[:2], top=1, **options)
            yield [
                language or "Nothing",
                taken,
                *(self.spearman(each, model) for each in ("hau", "kin")),
                np.mean(
                    [row["item_text"] == wanted for row, wanted in zip(chosen, related.right, strict=True)]
                ),
                *(metrics.spearman(each.labels, self.scores(each, model)) for each in (english, across)),
                metrics.auc(quora.labels, self.scores(quora, model, "duplicate")),
                (found["query_id"] == found["item_id"]).mean(),
            ]

    def recipe(self) -> Rows:
        """Spearman on SemRel A8, for --recipe trained on the train splits"""
        languages = self.given.languages or A8
        yield ["Recipe", *languages, "Mean", "CPU time to train"]
        figures, seconds = [], 0
        for group in [languages] if self.given.pooled else [[each] for each in languages]:
            parts = [pairs(self.file(each, "train")).sample(self.given.pairs) for each in group]
            rows = [
                {"text_1": left, "text_2": right, "label": label}
                for part in parts
                for left, right, label in zip(part.left, part.right, part.labels, strict=True)
            ]
            seconds -= time.process_time()
            if self.given.unlabelled:
                model = self.adapted([text for part in parts for text in part.left + part.right])
            else:
                model = textkin.train("related", rows, **self.method, **self.start)
            seconds += time.process_time()
            figures += [self.spearman(each, model) for each in group]
        yield [self.given.recipe, *figures, np.mean(figures), f"{seconds:.0f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["semrel", "news", "recipe"])
    parser.add_argument("--data", type=Path, help="needed for news")
    parser.add_argument("--semrel", type=Path, default=Path("data/semrel"))
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="the split to score")
    parser.add_argument("--languages", nargs="+")
    parser.add_argument("--pairs", type=int, help="for a recipe, the most training pairs a language")
    parser.add_argument("--scored", type=int, help="the most pairs a language to score")
    parser.add_argument("--pooled", action="store_true", help="for a recipe, one model for all the languages")
    parser.add_argument("--unlabelled", action="store_true", help="train a recipe by adapt")
    parser.add_argument("--finetune", action="store_true")
    parser.add_argument("--set", action="append")
    parser.add_argument("--threads", type=int)
    for name in ("--recipe", "--preset", "--encoder"):
        parser.add_argument(name)
    given = parser.parse_args()
    if given.part == "news" and not given.data:
        parser.error("news needs --data.")
    part = getattr(Bench(given), given.part)
    with settings.using(settings.Settings(quiet=True)):
        rows = part()
        show(part.__doc__, next(rows), rows)


if __name__ == "__main__":
    main()
