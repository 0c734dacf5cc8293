import polars as pl
import pytest

from textkin import TextkinError
from textkin.formats import documents
from textkin.formats.documents import read_documents
from textkin.formats.read import INFERRED

ROWS = {
    "id": ["1", "2"],
    "question1": ["Where is it?", "Is it far?"],
    "question2": ["Where was it?", "How far is it?"],
}


def read(*sources, text=()):
    return read_documents(sources, text, INFERRED)


def test_a_plain_file_is_one_document_with_its_blank_lines(tmp_path):
    (tmp_path / "news.txt").write_bytes("Ɗaya, biyu.\r\n\r\nUku.\r\n".encode("utf-16"))
    assert read(tmp_path / "news.txt") == ["Ɗaya, biyu.\n\nUku."]


def test_a_row_is_a_document_with_a_paragraph_for_each_text(tmp_path):
    pl.DataFrame(ROWS).write_csv(tmp_path / "pairs.csv")
    expected = ["Where is it?\n\nWhere was it?", "Is it far?\n\nHow far is it?"]
    assert read(tmp_path / "pairs.csv") == read(pl.DataFrame(ROWS)) == expected
    assert read(tmp_path / "pairs.csv", text="Question2") == ROWS["question2"]


def test_each_item_of_a_list_or_line_of_json_is_a_document(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "one"}\n{"text": "two"}\n')
    assert read(tmp_path / "a.jsonl", ["three", None]) == ["one", "two", "three", ""]


def test_a_text_in_place_of_a_list_is_refused():
    with pytest.raises(TextkinError, match="put them in a list"):
        read("Some sentence. " * 100)


def test_too_much_text_is_sampled_from_every_input_alike(monkeypatch, capsys):
    monkeypatch.setattr(documents, "MOST_CHARACTERS", 3000)
    found = read(*([f"{name}{row:04}" for row in range(size)] for name, size in (("a", 4000), ("b", 2000))))
    assert len(found) == 600
    assert 160 < sum(each[0] == "b" for each in found) < 240
    assert "3,000 of about 30,000 characters" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_huge_file_is_read_in_whole_lines_from_start_to_end(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(documents, "_MOST_BYTES", 2**14)
    monkeypatch.setattr(documents, "_WINDOW", 2**10)
    lines = [f"Это строка номер {row}" for row in range(5000)]
    (tmp_path / "huge.txt").write_text("\n".join(lines), encoding)
    found = "\n".join(read(tmp_path / "huge.txt")).split("\n")
    assert set(found) <= set(lines)
    assert (found[0], found[-1]) == (lines[0], lines[-1])
    assert 200 < len(found) < 500
