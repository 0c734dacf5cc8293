"""Training and evaluating `related` and `duplicate`."""

import random

import numpy as np
import polars as pl
import pytest

import textkin
from textkin import TextkinError

COLOURS = ["red", "blue", "green", "black", "white", "pink"]
THINGS = ["hat", "scarf", "train", "rice", "tea", "station", "plants", "door", "lamp", "boat"]


def pairs(count, seed=0):
    """A rule that no built-in model knows: two texts are the same if their colours are."""
    chance, rows = random.Random(seed), []
    for row in range(count):
        first, other = chance.sample(COLOURS, 2)
        a, b = (f"{chance.choice(THINGS)} {chance.choice(THINGS)} {chance.randrange(99)}" for _ in "ab")
        rows.append({"a": f"{first} {a}", "b": f"{first if row % 2 else other} {b}", "label": row % 2})
    return pl.DataFrame(rows)


def train(job, *tables, **options):
    return textkin.train(job, *tables, **{"preset": "fast"} | options)


def scores(model, table=None):
    return textkin.score(pairs(100, 9) if table is None else table, model=model)["score"].to_numpy()


def auc(**options):
    return textkin.evaluate("duplicate", pairs(200, 9), **options).figures["auc"]


@pytest.fixture(scope="module")
def small():
    return train("duplicate", pairs(60))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large") / "model"
    return train("duplicate", pairs(1200), output=folder), folder


def test_many_labels_teach_a_rule_through_the_projection_or_the_trees(large):
    assert {"projection", "boosted trees"} & set(large[0].validation["stages"])
    assert auc(model=large[0]) > 0.95 > auc(preset="fast")


def test_a_trained_model_loads_with_equal_scores_and_stays_symmetric(large):
    model, folder = large
    assert scores(folder).tolist() == scores(model).tolist()
    assert scores(folder, pairs(100, 9).select("b", "a")).tolist() == scores(model).tolist()
    assert textkin.load(folder).validation == model.validation


def test_trees_learn_what_a_line_cannot_and_survive_saving(tmp_path):
    chance = random.Random(0)
    sizes = [chance.choice([1, 3, 9, 27]) for _ in range(600)]
    rows = [
        [" ".join(chance.choices(THINGS, k=size)) + f" {chance.randrange(999)}" for _ in "ab"]
        for size in sizes
    ]
    table = pl.DataFrame(rows, ["a", "b"], orient="row").with_columns(label=pl.Series(sizes).is_in([3, 27]))
    model = train("duplicate", table, output=tmp_path / "model")
    assert "boosted trees" in model.validation["stages"] and model.validation["trained"]["auc"] > 0.95
    assert scores(tmp_path / "model", table).tolist() == scores(model, table).tolist()
    next((tmp_path / "model").glob("*.trees.json")).write_text("{}")
    with pytest.raises(TextkinError, match=r"trees\.json is not as it was saved"):
        textkin.load(tmp_path / "model")


@pytest.mark.parametrize(
    "spellings", [("no", "Yes"), ("FALSE", "TRUE"), (False, True), (-1, 1), (1, 2), ("0,0", "1,0")]
)
def test_labels_mean_the_same_however_they_are_written(small, spellings):
    table = pairs(60).with_columns(label=pl.Series(spellings * 30))
    assert scores(train("duplicate", table)).tolist() == scores(small).tolist()


def test_files_on_different_scales_train_as_one(tmp_path):
    table = pairs(60)
    table[:30].with_columns(pl.col("label") * 4 + 1).write_csv(tmp_path / "five.csv")
    table[30:].with_columns(pl.col("label") * 100).rename({"label": "score"}).write_ndjson(
        tmp_path / "hundred.jsonl"
    )
    model = train("related", tmp_path / "five.csv", tmp_path / "hundred.jsonl")
    assert model.validation["stages"]
    assert scores(model).tolist() == scores(train("related", table)).tolist()


def test_a_blank_text_or_label_is_left_out_and_counted(capsys):
    blanks = pl.DataFrame({"a": ["", "tea"], "b": ["tea", "rice"], "label": [1, None]})
    assert train("duplicate", pl.concat([pairs(6), blanks])).validation["labels"] == 6
    assert "left out 2 pairs" in capsys.readouterr().err


@pytest.mark.parametrize("verb", [textkin.train, textkin.evaluate])
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, 1, 1], "Every label in pairs.csv is 1"),
        (["no"] * 3, "Every label in pairs.csv is 0"),
        ([None] * 3, "no labelled pair in pairs.csv"),
        (["yes", "no", "maybe"], 'pairs.csv, row 3, has "maybe"'),
        ([0, 1, 2], 'use "related"'),
    ],
)
def test_unusable_labels_are_refused_by_name(verb, labels, message, tmp_path):
    pairs(3).with_columns(label=pl.Series(labels)).write_csv(tmp_path / "pairs.csv")
    with pytest.raises(TextkinError, match=message):
        verb("duplicate", tmp_path / "pairs.csv", preset="fast")


@pytest.mark.parametrize("job", ["related", "duplicate"])
@pytest.mark.parametrize("count", [2, 5, 30])
def test_a_few_labels_give_a_model_that_works(job, count, tmp_path):
    train(job, pairs(count), output=tmp_path / "model")
    found = scores(tmp_path / "model")
    assert ((found >= 0) & (found <= 1)).all() and found.std() > 0.01


@pytest.mark.parametrize("job", ["related", "duplicate"])
@pytest.mark.parametrize("seed", range(3))
def test_thirty_noisy_labels_leave_the_order_of_the_untrained_model(job, seed):
    model = train(job, pairs(30, seed).with_columns(pl.col("label").shuffle(seed)))
    untrained = textkin.score(pairs(100, 9), task=job, preset="fast")["score"].to_numpy()
    assert (np.diff(scores(model)[np.argsort(untrained)]) >= -1e-5).all()


def test_keeping_the_untrained_model_is_said(capsys):
    model = train("duplicate", pairs(2))
    assert "Kept the untrained model" in capsys.readouterr().err
    assert (
        scores(model).tolist()
        == textkin.score(pairs(100, 9), task="duplicate", preset="fast")["score"].to_list()
    )


def test_the_positive_rate_moves_the_odds_by_the_ratio_of_the_rates(small):
    usual, rare = scores(small), scores(train("duplicate", pairs(60), positive_rate=0.1))
    assert rare == pytest.approx(usual / (usual + 9 * (1 - usual)), abs=0.001)


def test_a_metric_that_favours_recall_lowers_the_threshold():
    found = [
        train("duplicate", pairs(60), metric=name).decisions for name in ("f2", "f1", "f0.5", "accuracy")
    ]
    assert found[0].threshold < found[1].threshold < found[2].threshold and found[3].threshold == 0.5
    assert all(each.dedupe_threshold == each.threshold for each in found)


def test_training_goes_on_from_a_model_and_never_writes_over_it(large, tmp_path):
    further = textkin.train("duplicate", pairs(40, 1), model=large[1], output=tmp_path / "further")
    assert further.validation["untrained"]["auc"] > 0.95 and auc(model=tmp_path / "further") > 0.95
    with pytest.raises(TextkinError, match="overwrite the model"):
        textkin.train("duplicate", pairs(40), model=large[1], output=large[1])


def test_a_model_refuses_a_job_that_it_was_not_trained_for(small):
    with pytest.raises(TextkinError, match='trained for "duplicate", not "match"'):
        textkin.match(["tea"], ["tea"], model=small)


@pytest.mark.parametrize("job", ["related", "duplicate"])
def test_training_on_english_keeps_a_translation_high(job):
    model = train(job, pairs(200), preset="balanced")
    assert model.validation["stages"]
    assert (
        textkin.score([("Where is the station?", "¿Dónde está la estación?")], model=model)[0]["score"] > 0.6
    )


def test_evaluation_breaks_down_by_a_column_or_by_file(tmp_path):
    files = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for seed, file in enumerate(files):
        pairs(20, seed).with_columns(language=pl.lit(["swahili", "hausa"][seed])).write_csv(file)
    for by, names in [("language", ["swahili", "hausa"]), ("file", ["first.csv", "second.csv"])]:
        shown = str(textkin.evaluate("related", *files, by=by, preset="fast"))
        assert all(name in shown for name in names)


def test_many_labels_can_teach_what_only_the_wording_shows(model2vec_folder, tmp_path):
    """Here duplicates end in as many question marks, which no other signal counts."""
    marks = np.random.default_rng(0).integers(1, 3, (3100, 2))
    rows = [
        {"a": f"tea {at}{'?' * first}", "b": f"hat {at}{'?' * second}", "label": int(first == second)}
        for at, (first, second) in enumerate(marks)
    ]
    options = {"text": ["a", "b"], "encoder": model2vec_folder, "output": tmp_path / "model"}
    model = textkin.train("duplicate", rows[:3000], **options)
    assert "wording" in model.validation["stages"]
    scored = textkin.score(rows[3000:], text=["a", "b"], model=model)
    assert all((row["score"] > 0.5) == row["label"] for row in scored)
