"""Training and evaluating `match`."""

import random
from dataclasses import replace

import polars as pl
import pytest

import textkin
from textkin import TextkinError

THINGS = ["hat", "scarf", "train", "rice", "tea", "station", "plants", "door", "lamp", "boat"]
QUERIES = pl.DataFrame({"id": [f"q-{thing}" for thing in THINGS], "text": THINGS})
ITEMS = pl.DataFrame([{"id": f"{a}-{b}", "text": f"{a} {b}"} for a in ("red", "blue") for b in THINGS])
LINKS = [(f"q-{thing}", f"{colour}-{thing}") for thing in THINGS[:4] for colour in ("red", "blue")]


def links(rows):
    return pl.DataFrame(rows, ["query_id", "item_id"], orient="row")


def train(*inputs, **options):
    return textkin.train("match", *inputs, preset="fast", **options)


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("plain.csv", ["query_id,item_id", *map(",".join, LINKS)]),
        ("headless.tsv", [*map("\t".join, LINKS)]),
        ("kaggle.csv", ["topic_id,content_ids", *(f"q-{t},red-{t} blue-{t}" for t in THINGS[:4])]),
        ("beir.tsv", ["query-id\tcorpus-id\tscore", *(f"{q}\t{i}\t2" for q, i in LINKS)]),
        ("qrels.txt", ["q-hat 0 red-tea 0", *(f"{q} 0 {i} 1" for q, i in LINKS)]),
    ],
)
def test_every_form_of_links_trains_alike(name, lines, tmp_path):
    (tmp_path / name).write_text("\n".join(lines))
    assert train(QUERIES, ITEMS, tmp_path / name).validation == train(QUERIES, ITEMS, links(LINKS)).validation


def test_a_link_in_two_files_counts_once_and_the_later_file_holds():
    withdrawn = links(LINKS[:2]).with_columns(label=pl.Series([1, 0]))
    assert train(QUERIES, ITEMS, links(LINKS), withdrawn).validation["labels"] == len(LINKS) - 1


def test_the_encoding_given_also_reads_the_links(tmp_path):
    (tmp_path / "links.csv").write_bytes("query_id,item_id\nжё,red-hat\n".encode("mac_cyrillic"))
    queries = [{"id": "жё", "text": "hat"}]
    assert train(queries, ITEMS, tmp_path / "links.csv", encoding="mac_cyrillic").validation["labels"] == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (links([("q-gone", "red-hat")]), 'not in the queries: "q-gone"'),
        (links([("q-hat", "gone")]), 'not in the catalogue: "gone"'),
        (links(LINKS).with_columns(label=0), "no true match"),
        ([], "no true match"),
    ],
)
def test_unusable_links_are_refused_by_name(table, message):
    with pytest.raises(TextkinError, match=message):
        train(QUERIES, ITEMS, table)


@pytest.mark.parametrize(("queries", "count"), [(1, 1), (1, 2), (10, 1), (10, 3)])
@pytest.mark.parametrize("columns", [{}, {"parent": "up"}], ids=["flat", "tree"])
def test_a_link_or_two_keep_the_untrained_model(queries, count, columns, tmp_path):
    inputs = QUERIES[:queries].with_columns(up=pl.lit("root")), ITEMS, links(LINKS[:count])
    assert train(*inputs, output=tmp_path / "model", **columns).validation["stages"] == []
    found = textkin.match(*inputs[:2], model=tmp_path / "model", **columns)
    assert found.equals(textkin.match(*inputs[:2], preset="fast", **columns))
    assert textkin.evaluate("match", *inputs, model=tmp_path / "model", **columns).figures["mrr"] >= 0.5


@pytest.mark.parametrize("side", [0, 1], ids=["queries", "catalogue"])
def test_links_between_blanks_teach_nothing_and_score_nothing(side):
    inputs = [QUERIES, ITEMS, links(LINKS)]
    inputs[side] = inputs[side].with_columns(text=pl.lit(""))
    with pytest.raises(TextkinError, match="nothing to learn"):
        train(*inputs)
    assert textkin.evaluate("match", *inputs, preset="fast").figures["f2"] == 0


def test_the_metric_sets_the_cut():
    model = train(QUERIES, ITEMS, links(LINKS), metric="f0.5")
    assert model.decisions.beta == 0.5 and "f0.5" in model.validation["trained"]


def world(seed):
    """Topics come in twos that share their candidates, so the one's links tell the other's. Drafts never count."""
    chance, topics, items, true = random.Random(seed), [{"id": f"{seed}", "text": "all", "up": ""}], [], []
    for at in range(45):
        word = "".join(chance.choices("bcdfghklmnprstvz", k=7))
        items.append({"id": f"{word}-draft", "text": f"{word} (an unfinished draft, not for use)"})
        for side, thing in enumerate(chance.sample(THINGS, 2)):
            topics.append({"id": f"{seed}-{at}-{side}", "text": f"{word} {side}", "up": f"{seed}"})
            items.append({"id": f"{word}-{thing}", "text": f"{word} {thing}"})
            true.append((topics[-1]["id"], items[-1]["id"]))
    return pl.DataFrame(topics), pl.DataFrame(items), links(true)


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder, (topics, items, true) = tmp_path_factory.mktemp("learned") / "model", world(0)
    return train(topics, items, true[:-10].vstack(true[-10::2]), parent="up", output=folder), folder


def test_what_links_teach_carries_to_a_new_curriculum(learned):
    before, after = (
        textkin.evaluate("match", *world(1), parent="up", **options).figures["f2"]
        for options in ({"preset": "fast"}, {"model": learned[1]})
    )
    assert after > before + 0.03


def test_remembered_links_settle_their_rivals_and_survive_saving(learned):
    topics, items, true = world(0)
    unseen = true[-9::2]
    saved, held = (
        textkin.match(topics, items, parent="up", only=unseen, top=1, model=model) for model in learned[::-1]
    )
    assert saved.equals(held) and saved.select(true.columns).equals(unseen)


def test_remembered_links_do_not_touch_a_new_curriculum(learned):
    model, (topics, items, _) = learned[0], world(0)
    renamed = topics.with_columns(id="new" + pl.col("id"), up=pl.col("up").replace("0", "new0"))
    assert model.memory is not None
    found, forgetful = (
        textkin.match(table, items, parent="up", top=3, model=each).filter(
            pl.col("query_id").str.starts_with("new")
        )
        for table, each in [(pl.concat([topics, renamed]), model), (renamed, replace(model, memory=None))]
    )
    assert found["score"].to_numpy() == pytest.approx(forgetful["score"].to_numpy(), abs=0.001)


def test_training_goes_on_from_a_match_model(learned, tmp_path):
    textkin.train("match", *world(2), parent="up", model=learned[1], output=tmp_path / "further")
    before, after = (
        textkin.evaluate("match", *world(1), parent="up", model=model).figures["f2"]
        for model in (learned[1], tmp_path / "further")
    )
    assert after >= before - 0.01
