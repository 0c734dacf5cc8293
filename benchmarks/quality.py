"""Measures quality on the public sets, beside cosine and character TF-IDF."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

import textkin
from benchmarks import datasets
from benchmarks.datasets import A8, B12, MATCH_SETS, PairSet, match_files, pairs, semrel_file
from benchmarks.display import show
from fitting.left_out import left_out
from textkin.encoders.choice import Named
from textkin.encoders.hub import DEFAULT_ENCODER, LABSE
from textkin.encoders.transformer.engine import TransformerEncoder
from textkin.evaluation import metrics
from textkin.runtime import settings
from textkin.text.normalise import join_fields

Rows = Iterator[list[object]]
_ENCODERS = [DEFAULT_ENCODER, LABSE, "sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/xlm-roberta-base"]
_NEAR_MISSES = Path(__file__).parents[1] / "tests/data/near-misses.csv"
# The split to train on, for each set that has duplicate labels.
_DUPLICATE_SETS = {"quora": "train", "lcqmc": "dev", "korean": "train", "paws": "dev"}


def _table(found: PairSet) -> pl.DataFrame:
    return pl.DataFrame({"text_1": found.left, "text_2": found.right, "label": found.labels})


class Bench:
    def __init__(self, data: Path, semrel: Path, preset: str) -> None:
        self.data, self.semrel_folder, self.options = data, semrel, {"preset": preset, "quiet": True}

    def pairs(self, name: str, split: str) -> PairSet:
        if name in B12:
            return pairs(semrel_file(self.semrel_folder, name, split))
        return pairs(self.data / "pairs" / name / f"{'en-' * (name == 'stsb')}{split}.csv")

    def scores(self, found: PairSet, task: str, model: object = None) -> np.ndarray:
        options = {"model": model, "quiet": True} if model else self.options
        return textkin.score(_table(found), task=task, **options)["score"].to_numpy()

    def cosines(self, found: PairSet) -> np.ndarray:
        return np.sum(
            textkin.embed(found.left, **self.options) * textkin.embed(found.right, **self.options), axis=1
        )

    def agreement(self) -> Rows:
        """Cosine of the int8 vectors to the float32 ones: the mean, and the least"""
        yield ["Encoder", "200 sentences", "12 abstracts"]
        sentences = [
            pairs(self.data / f"pairs/stsb/{language}-test.csv").left[::28]
            for language in ("en", "de", "ru", "zh")
        ]
        abstracts = datasets.match_set(self.data, "scifact").catalogue.fields["text"][::432]
        for name in _ENCODERS:
            prepared, row = Named(name).prepare(), [name]
            for texts in (list(chain(*sentences)), abstracts):
                fast, exact = (
                    TransformerEncoder(prepared, precision=each).encode(texts).vectors
                    for each in (None, "float32")
                )
                row.append(
                    f"{np.sum(fast * exact, axis=1).mean():.4f} ({np.sum(fast * exact, axis=1).min():.4f})"
                )
            yield row

    def related(self) -> Rows:
        """Spearman with no labels"""
        yield ["Set", "textkin", "Cosine"]
        figures = []
        for name in ["stsb", *B12]:
            found = self.pairs(name, "test")
            figures.append(
                [
                    metrics.spearman(found.labels, each)
                    for each in (self.scores(found, "related"), self.cosines(found))
                ]
            )
            yield [name, *figures[-1]]
        yield ["SemRel B12", *np.mean(figures[1:], axis=0)]

    def match(self) -> Rows:
        """MRR in the top 100, with no labels"""
        yield ["Set", "textkin", "Cosine", "Character TF-IDF", "Over the better"]
        gains = []
        for name in MATCH_SETS:
            found, (queries, catalogue, _) = datasets.match_set(self.data, name), match_files(self.data, name)
            asking, offered = (
                join_fields(list(side.fields.values())) for side in (found.queries, found.catalogue)
            )
            place = {id: row for row, id in enumerate(found.catalogue.ids)}
            items = textkin.match(queries, catalogue, top=100, **self.options)["item_id"]
            lexical = TfidfVectorizer(
                analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True, dtype=np.float32
            ).fit(offered)
            rankings = [
                np.array([place[item] for item in items]).reshape(len(asking), -1),
                _nearest(*(textkin.embed(side, **self.options) for side in (asking, offered))),
                _nearest(lexical.transform(asking), lexical.transform(offered)),
            ]
            links = found.links.queries * len(offered) + found.links.items
            hits = [
                np.isin(np.arange(len(asking))[:, None] * len(offered) + each, links)[found.links.judged]
                for each in rankings
            ]
            figures = [float(np.mean(each.any(axis=1) / (1 + each.argmax(axis=1)))) for each in hits]
            gains.append(figures[0] - max(figures[1:]))
            yield [name, *figures, f"{gains[-1]:+.3f}"]
        yield ["Mean", "", "", "", f"{np.mean(gains):+.3f}"]

    def khan(self) -> Rows:
        """Mean F2 on Khan; the baselines are cut at their best fixed k"""
        yield ["Links", "Untrained", "Trained", "Trained, with no memory of links", "Cosine", "Lexical"]
        model = textkin.train("match", *match_files(self.data, "khan/train"), **self.options)
        for split in ("test", "playlists"):
            files = match_files(self.data, f"khan/{split}")
            untrained = textkin.evaluate("match", *files, **self.options).to_dict()["overall"]["systems"]
            trained = [
                textkin.evaluate("match", *files, model=each, quiet=True).figures["f2"]
                for each in (model, replace(model, memory=None))
            ]
            yield [
                split,
                untrained["model"]["f2"]["value"],
                *trained,
                *(untrained[name]["f2"]["value"] for name in ("cosine", "lexical")),
            ]

    def duplicate(self) -> Rows:
        """AUC of the built-in head, and of one fitted with that set left out"""
        yield ["Set", "Built in", "Left out", "Cosine"]
        for name, model in left_out(self.data, self.options["preset"], "duplicate", _DUPLICATE_SETS):
            found = self.pairs(name, "test")
            scores = (
                self.scores(found, "duplicate"),
                self.scores(found, "duplicate", model),
                self.cosines(found),
            )
            yield [name, *(metrics.auc(found.labels, each) for each in scores)]

    def transfer(self) -> Rows:
        """Spearman of a relatedness head fitted with STS-B left out"""
        yield ["Set", "Left out"]
        found = self.pairs("stsb", "test")
        for name, model in left_out(self.data, self.options["preset"], "related", ["stsb"]):
            yield [name, metrics.spearman(found.labels, self.scores(found, "related", model))]

    def near_misses(self) -> Rows:
        """Shares of the near-miss triples, which no fit has seen"""
        yield [
            "Paraphrase first",
            "The same by cosine",
            "dedupe keeps the near miss apart",
            "dedupe merges the paraphrase",
        ]
        triples = pl.read_csv(_NEAR_MISSES)
        same, different = (
            PairSet(triples["anchor"].to_list(), triples[side].to_list(), np.ones(len(triples)))
            for side in ("same", "different")
        )
        table = pl.DataFrame(
            {
                "text": pl.concat([triples[side] for side in ("anchor", "same", "different")]),
                "triple": [*range(len(triples))] * 3,
            }
        )
        anchor, *others = (
            textkin.dedupe(table, text="text", within="triple", **self.options)["group"]
            .to_numpy()
            .reshape(3, -1)
        )
        first = [
            np.mean(self.scores(same, "duplicate") > self.scores(different, "duplicate")),
            np.mean(self.cosines(same) > self.cosines(different)),
        ]
        yield [*first, np.mean(others[1] != anchor), np.mean(others[0] == anchor)]

    def dedupe(self) -> Rows:
        """dedupe on the questions of a Quora split, judged on its labelled pairs"""
        yield ["Split", "Threshold", "Precision", "Recall", "F1", "Largest group"]

        def judged(split: str, threshold: float | None) -> list[object]:
            found = self.pairs("quora", split)
            texts = datasets.questions(found)
            groups = textkin.dedupe(pl.Series(texts), threshold=threshold, **self.options)["group"].to_numpy()
            merged = datasets.grouped_together(found, texts, groups)
            figures = [
                figure(found.labels, merged)
                for figure in (metrics.precision, metrics.recall, metrics.f_score)
            ]
            return [split, threshold or "default", *figures, np.bincount(groups).max()]

        tried = [judged("dev", threshold) for threshold in (0.3, 0.4, 0.5, 0.6, 0.7)]
        yield from [*tried, judged("test", None), judged("test", max(tried, key=lambda row: row[4])[1])]

    def quora(self) -> Rows:
        """Trained on Quora's train split, judged on test"""
        names = ["accuracy", "log_loss", "auc", "calibration_error"]
        yield ["Model", *names]
        trained = textkin.train("duplicate", self.data / "pairs/quora/train.csv", **self.options)
        for name, options in (("Untrained", self.options), ("Trained", {"model": trained, "quiet": True})):
            figures = textkin.evaluate("duplicate", self.data / "pairs/quora/test.csv", **options).figures
            yield [name, *(figures[figure] for figure in names)]

    def semrel(self) -> Rows:
        """Spearman on SemRel A8, trained on the train splits"""
        yield ["Labels", *A8, "Mean"]
        model = textkin.train("related", *(_table(self.pairs(name, "train")) for name in A8), **self.options)
        yield self._semrel_row("All, in one model", [model] * len(A8))
        models = [textkin.train("related", _table(self.pairs(name, "train")), **self.options) for name in A8]
        yield self._semrel_row("The language's own", models)

    def other_languages(self) -> Rows:
        """Spearman on SemRel A8, each language by a model trained on the other seven"""
        yield ["Labels", *A8, "Mean"]
        tables = {name: _table(self.pairs(name, "train")) for name in A8}
        models = [
            textkin.train("related", *(tables[other] for other in A8 if other != name), **self.options)
            for name in A8
        ]
        yield self._semrel_row("Other languages", models)

    def _semrel_row(self, name: str, models: list[object]) -> list[object]:
        tests = [self.pairs(language, "test") for language in A8]
        figures = [
            metrics.spearman(found.labels, self.scores(found, "related", model))
            for found, model in zip(tests, models, strict=True)
        ]
        return [name, *figures, np.mean(figures)]

    def curve(self) -> Rows:
        """AUC or Spearman by the number of labels: the mean of three draws, and the worst"""
        yield ["Set", "0", "50", "200", "1,000"]
        for name, split in (_DUPLICATE_SETS | dict.fromkeys(["stsb", *A8], "train")).items():
            job, figure = (
                ("duplicate", metrics.auc) if name in _DUPLICATE_SETS else ("related", metrics.spearman)
            )
            pool, test = self.pairs(name, split), self.pairs(name, "test").sample(3000)
            row = [name, figure(test.labels, self.scores(test, job))]
            for size in (50, 200, 1000):
                models = [
                    textkin.train(job, _table(pool.sample(size, seed)), **self.options) for seed in range(3)
                ]
                figures = [figure(test.labels, self.scores(test, job, model)) for model in models]
                row.append(f"{np.mean(figures):.3f} ({min(figures):.3f})")
            yield row


def _nearest(queries, items) -> np.ndarray:
    found = []
    for start in range(0, queries.shape[0], 500):
        block = queries[start : start + 500] @ items.T
        found.append(
            np.argsort(-(block if isinstance(block, np.ndarray) else block.toarray()), kind="stable")[
                :, :100
            ].copy()
        )
    return np.vstack(found)


def main() -> None:
    parts = [
        "agreement",
        "related",
        "transfer",
        "match",
        "duplicate",
        "near-misses",
        "dedupe",
        "khan",
        "quora",
        "semrel",
        "other-languages",
        "curve",
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument(
        "--semrel", type=Path, default=Path("data/semrel"), help="a copy of SemRel2024's repository"
    )
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    if not given.semrel.is_dir() and {"related", "semrel", "other-languages", "curve"} & set(given.only):
        parser.error(f"There is no {given.semrel}; docs/benchmarks.md says where to get SemRel.")
    bench = Bench(given.data, given.semrel, given.preset)
    for part in (getattr(bench, name.replace("-", "_")) for name in given.only):
        rows = part()
        with settings.using(settings.Settings(quiet=True)):
            show(part.__doc__, next(rows), rows)


if __name__ == "__main__":
    main()
