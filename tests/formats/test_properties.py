import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from textkin.formats.read import ReadOptions, read_table
from textkin.formats.write import write_table
from textkin.runtime.errors import TextkinError

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
texts = st.text(
    st.sampled_from("ab 7,;|\t\"'\n\r\\=é中😀") | st.characters(categories=["L", "P"]), max_size=12
)
rows = st.lists(st.tuples(texts, texts), max_size=8).map(
    lambda pairs: [[f"{number:03}", *pair] for number, pair in enumerate(pairs)]
)
HEADER = ["id", "title", "text"]


def rows_of(path, **options):
    table = read_table(path, ReadOptions(**options))
    return [list(row) for row in zip(*map(table.strings, table.columns), strict=True)]


def as_csv(body, separator=",", quoting=csv.QUOTE_MINIMAL):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, quoting=quoting).writerows([HEADER, *body])
    return stream.getvalue()


@seeded
@given(
    rows,
    st.sampled_from(",;|\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "Ticket export\r\n", "\r\nExport, March\r\n\r\n"]),
)
def test_any_dialect_gives_the_same_cells(saved, body, separator, quoting, encoding, title):
    assert rows_of(saved((title + as_csv(body, separator, quoting)).encode(encoding))) == body


@seeded
@given(rows, st.booleans())
def test_json_lines_give_the_same_cells(saved, body, escaped):
    lines = [json.dumps(dict(zip(HEADER, row, strict=True)), ensure_ascii=escaped) + "\n" for row in body]
    assert rows_of(saved("".join(lines), "a.jsonl")) == body


@seeded
@given(st.lists(texts.map(lambda text: text.translate(dict.fromkeys(b"\t\r\n"))), max_size=8))
def test_plain_lines_keep_every_line(saved, lines):
    assert rows_of(saved("".join(f"{line}\n" for line in lines), "a.txt")) == [[line] for line in lines]


@pytest.mark.parametrize("ending", ["csv", "tsv.gz", "jsonl", "parquet", "xlsx"])
@seeded
@given(rows)
def test_what_is_written_reads_back_unchanged(saved, tmp_path, ending, body):
    write_table(read_table(saved(as_csv(body))), tmp_path / f"out.{ending}")
    assert rows_of(tmp_path / f"out.{ending}") == body


@seeded
@given(rows.filter(bool), st.integers(0))
def test_a_stray_separator_in_any_row_is_refused(saved, body, choice):
    body[choice % len(body)].insert(2, "stray")
    with pytest.raises(TextkinError, match="has 4 cells"):
        # A last row that is whole, so that the spare cell cannot be a separator that ends every row.
        read_table(saved(as_csv([*body, ["999", "a", "b"]])))


@settings(seeded, max_examples=200)
@given(
    st.binary(max_size=40) | st.text('a1,;"\t\r\n []{}:', max_size=30).map(str.encode),
    st.sampled_from(["a.csv", "a.txt", "a.jsonl", "a"]),
)
def test_any_bytes_give_a_table_or_a_message(saved, content, name):
    with suppress(TextkinError):
        table = read_table(saved(content, name))
        assert table.columns
        assert all(len(table.strings(column)) == len(table) for column in table.columns)
