import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from textkin.formats.read import read_table
from textkin.runtime.errors import TextkinError

LIBRARIES = pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])


def test_a_column_is_found_whatever_its_case_or_spaces():
    table = read_table([{"id": 1, " Text ": "a"}], name="tickets.csv")
    assert (table.find("TEXT"), table.find("txt")) == (" Text ", None)
    with pytest.raises(TextkinError, match=r'tickets.csv has no column "txt". Its columns are id, Text\.'):
        table.column("txt")


@LIBRARIES
def test_whole_ids_beside_a_gap_stay_whole(make):
    assert read_table(make({"id": [7.0, None, 1e16]})).strings("id") == ["7", "", "10000000000000000"]


@LIBRARIES
def test_new_columns_join_the_kind_of_frame_given_and_lose_no_input(make, capsys):
    source = make({"text": ["a", "b"], "score": [5, 1], "score_input": [0, 0]})
    result = read_table(source).with_columns(
        {"score": np.array([0.5, 1.0], np.float32), "keep": [True, False]}
    )
    assert type(result.native()) is type(source)
    assert result.columns == ["text", "score_input_2", "score_input", "score", "keep"]
    assert [result.strings(name) for name in ("score_input_2", "score")] == [["5", "1"], ["0.5", "1"]]
    assert "score_input_2" in capsys.readouterr().err
    assert read_table(source).columns == ["text", "score", "score_input"]


def test_pandas_is_read_by_position_and_keeps_its_index():
    table = read_table(pd.Series(["a", "b", "c"], index=[7, 2, 9]))
    result = table.with_columns({"group": np.array([1, 2, 3])}).native()
    assert table.strings("text") == ["a", "b", "c"]
    assert result["group"].to_dict() == {7: 1, 2: 2, 9: 3}


def test_pandas_columns_may_be_numbered_and_of_mixed_types():
    source = pd.DataFrame([["a", 7], [2, "007"]], index=[1, 1])
    table = read_table(source).with_columns({"score": [0.5, 0.25]})
    assert table.strings("1") == ["7", "007"]
    assert table.native()[[0, 1]].to_numpy().tolist() == source.to_numpy().tolist()


def test_a_list_goes_back_as_dicts_of_its_own_values():
    table = read_table([{"id": 7, "score": {"x": 1}}, {"id": "007", "score": None}])
    assert table.with_columns({"score": np.array([0.9, 0.1], np.float32)}).native() == [
        {"id": 7, "score_input": {"x": 1}, "score": 0.9},
        {"id": "007", "score_input": None, "score": 0.1},
    ]


@LIBRARIES
@pytest.mark.parametrize("rank", [[1, None], np.ma.masked_equal([1, 0], 0), [None, None], []])
def test_a_new_table_has_the_same_types_with_or_without_gaps(make, rank):
    source, blank = make({"text": ["a"]}), [None] * len(rank)
    result = read_table(source).like({"rank": rank, "score": blank, "item_id": blank})
    assert type(result.native()) is type(source)
    assert result.strings("rank")[1:] == [""] * len(rank[1:])
    schema = result.frame.schema
    assert (schema["rank"].is_integer(), schema["score"].is_float()) == (True, True)
    assert result.strings("item_id") == [""] * len(rank)
