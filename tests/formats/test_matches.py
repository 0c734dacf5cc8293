import pytest

from textkin.formats.matches import kaggle_table, trec_lines
from textkin.formats.read import read_table
from textkin.runtime.errors import TextkinError


def matches(item="d1"):
    return read_table([]).like(
        {
            "query_id": ["q2", "q2", "q1"],
            "item_id": [item, "007", None],
            "rank": [1, 2, None],
            "score": [1.0, 0.25, None],
        }
    )


def test_kaggle_has_a_row_for_every_query_in_order():
    assert kaggle_table(matches()).native() == [
        {"topic_id": "q2", "content_ids": "d1 007"},
        {"topic_id": "q1", "content_ids": ""},
    ]


def test_trec_has_a_line_for_every_match():
    assert trec_lines(matches()) == ["q2 Q0 d1 1 1.000000 textkin", "q2 Q0 007 2 0.250000 textkin"]


@pytest.mark.parametrize("layout", [kaggle_table, trec_lines])
def test_an_id_with_white_space_is_refused(layout):
    with pytest.raises(TextkinError, match='"d 1" holds white space'):
        layout(matches("d 1"))
