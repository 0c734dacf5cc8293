"""Choosing without labels, from Python and from the command line."""

import itertools
import shlex
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import textkin
from textkin import TextkinError
from textkin.cli.main import run

GOOD, NEAR, ODD = "the train is cancelled today", "the train was cancelled today", "a train falls out today"
LISTS = [[ODD, GOOD, NEAR, "the train is cancelled"], ["shut it", "close the window", "close a window"]]
CHOSEN = [GOOD, "close the window"]
ROWS = {
    "source": [f"s{at}" for at, texts in enumerate(LISTS) for _ in texts],
    "candidate": [text for texts in LISTS for text in texts],
}


@pytest.fixture(autouse=True)
def no_encoder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "textkin.encoders.choice.Named.prepare", lambda _: pytest.fail("An encoder was opened.")
    )


def nbest(texts, totals):
    Path("a.nbest").write_text(
        "".join(f"0 ||| {t} ||| f= 1 ||| {n}\n" for t, n in zip(texts, totals, strict=True))
    )
    return "a.nbest"


def test_the_hypothesis_that_the_others_agree_with_is_chosen():
    assert textkin.rerank(LISTS, source=["s0", "s1"]) == CHOSEN


def test_repeats_count_as_votes():
    assert textkin.rerank([[*LISTS[0], ODD, ODD, ODD]]) == [ODD]


@pytest.mark.parametrize("texts", [LISTS[0], ["abc", "xyz"]], ids=["clear", "tied"])
def test_the_choice_depends_on_neither_order_nor_other_sentences_nor_threads(texts):
    orders = [list(each) for each in itertools.permutations(texts)]
    assert set(textkin.rerank(orders, threads=2)) == set(textkin.rerank([texts], threads=1))


def test_a_blank_loses_unless_all_are_blank_or_the_source_is():
    lists = [["", " ", None, "tea"], ["", ""], ["Sure!", "", "Sure!"], ["only"], [], ["same", "same"]]
    assert textkin.rerank(lists, source=["a", "b", "", "d", "e", "f"]) == ["tea", "", "", "only", "", "same"]


def test_the_chosen_text_comes_back_unchanged():
    text = "  cafe\u0301\u00a0au  lait\u200b "
    assert textkin.rerank([[text, "café au lait", "thé"]]) == [text]


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_the_decoders_lead_counts_the_same_on_any_scale(scale):
    totals = [-scale * gap for gap in (0, 1, 1.1, 1.2)]
    assert textkin.rerank(nbest(LISTS[0], totals)) == [ODD]
    assert textkin.rerank(nbest(LISTS[0], [0] * 4)) == [GOOD]


@pytest.mark.parametrize("kind", [pl.DataFrame, pd.DataFrame, pa.table])
def test_a_frame_gives_back_its_own_kind_with_every_column(kind):
    frame = kind(ROWS | {"note": list(range(7))})
    found = textkin.rerank(frame)
    assert type(found) is type(frame)
    columns = found.to_pydict() if kind is pa.table else {name: list(found[name]) for name in found.columns}
    assert (columns["candidate"], columns["note"]) == (CHOSEN, [1, 5])
    assert all(0 < score <= 100 for score in columns["score"])


def test_all_keeps_every_row_in_its_new_order():
    found = textkin.rerank(list(zip(*ROWS.values(), strict=True)), all=True)
    assert sorted(row["text_2"] for row in found) == sorted(ROWS["candidate"])
    assert [row["rank"] for row in found] == [1, 2, 3, 4, 1, 2, 3]
    assert [row["text_2"] for row in found] == [
        text for each in textkin.rerank(LISTS, all=True) for text in each
    ]


def test_several_flat_lists_or_columns_are_one_system_each():
    systems = [[ODD, "shut it"], [GOOD, "close the window"], [GOOD, "close the window"]]
    assert textkin.rerank(*systems) == CHOSEN
    assert textkin.rerank(*map(pl.Series, systems)).to_series().to_list() == CHOSEN


def test_nothing_in_gives_nothing_out(capsys):
    Path("empty").touch()
    Path("empty.csv").write_text("source,candidate\n")
    assert textkin.rerank([]) == textkin.rerank("empty") == []
    assert textkin.rerank("empty.csv").columns == ["source", "candidate", "score"]


def test_the_command_writes_lines_a_reordered_list_or_a_table(capsys):
    lines = Path(nbest(LISTS[0], [0] * 4)).read_text().splitlines()
    for command in ("", "--all -o new.nbest.gz", "--all -o new.nbest", "-o chosen.csv"):
        assert run(shlex.split(f"rerank a.nbest {command}")) == 0
    assert capsys.readouterr().out == GOOD + "\n"
    reordered = Path("new.nbest").read_text().splitlines()
    assert (reordered[0], sorted(reordered)) == (lines[1], sorted(lines))
    assert textkin.rerank("new.nbest.gz") == pl.read_csv("chosen.csv")["candidate"].to_list() == [GOOD]


@pytest.mark.parametrize("output", ["-", "out.en"])
def test_a_late_fault_leaves_no_output(capsys, monkeypatch, output):
    monkeypatch.setattr("textkin.jobs.rerank._BATCH_CHARACTERS", 1)
    Path("a.nbest").write_text("".join(f"{n} ||| a ||| f= 1 ||| 0\n" for n in range(9)) + "9 ||| cut")
    assert run(["rerank", "a.nbest", "-o", output]) == 1
    said = capsys.readouterr()
    assert (said.out, [file.name for file in Path().iterdir()]) == ("", ["a.nbest"])
    assert "a.nbest, line 10" in said.err


@pytest.mark.parametrize("output", ["a.nbest", "source.de"])
def test_an_input_is_never_overwritten(output):
    Path("source.de").write_text("s\n")
    with pytest.raises(TextkinError, match="would overwrite an input"):
        textkin.rerank(nbest(["a"], [0]), source="source.de", output=output)
