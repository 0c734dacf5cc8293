"""Reading n-best lists, plain lines and tables of candidates."""

import gzip
import io
import tracemalloc

import pytest

from textkin import TextkinError
from textkin.formats import lines
from textkin.formats.sentences import read_sentences

NBEST = (
    "0 ||| un café  ||| LM0= -3 TM0= -1 -2 ||| -6\n"
    "0 ||| un thé glacé ||| LM0= -4 TM0= -2 -2 ||| -8\n"
    "1 ||| voilà l'été ||| LM0= -5 TM0= -1 -1 ||| -7\n"
)


@pytest.fixture
def file(tmp_path):
    def write(content, name="list.nbest"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def texts(*inputs, **more):
    return [[each.text for each in sentence.hypotheses] for sentence in read_sentences(inputs, **more)]


def only(path):
    (sentence,) = read_sentences([path])
    return sentence.hypotheses[0]


@pytest.mark.parametrize(
    "saved",
    [
        NBEST.encode("utf-8-sig"),
        NBEST.replace("\n", "\r\n").encode(),
        NBEST.replace("\n", "\r").encode(),
        NBEST.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(NBEST.encode()),
        NBEST.rstrip().encode(),
        f"\n{NBEST}\n\n".encode(),
    ],
    ids=["bom", "crlf", "cr", "utf-16", "gzip", "no-final-newline", "blank-lines"],
)
def test_a_list_reads_the_same_however_it_was_saved(file, saved):
    assert texts(file(saved, "output")) == [["un café", "un thé glacé"], ["voilà l'été"]]


def test_a_windows_code_page_reads_ungarbled(file):
    wanted = ["Le café était déjà fermé à côté de la forêt.", "Où est l’élève français ? Ça coûte très cher."]
    assert list(lines.read_lines(file("\n".join(wanted).encode("cp1252")))) == wanted


def test_characters_and_line_ends_survive_the_seams_between_blocks(file, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK", 7)
    wanted = ["abc", "déjà 光合作用", "", "end"]
    assert list(lines.read_lines(file("\r\n".join(wanted)))) == wanted


def test_bytes_that_are_not_text_are_reported_with_their_line(file, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK", 8)
    with pytest.raises(TextkinError, match=r"line 4, is not utf-8"):
        list(lines.read_lines(file(b"one\ntwo\nthree\nf\xfcnf\n")))


def test_a_gzip_file_cut_short_is_named(file):
    with pytest.raises(TextkinError, match=r"list\.nbest is a gzip file that is damaged"):
        texts(file(gzip.compress(NBEST.encode())[:-12]))


def test_a_list_comes_through_a_pipe(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(NBEST.encode()))))
    assert len(texts("-")) == 2


@pytest.mark.parametrize(
    ("field", "features"),
    [
        ("d: 0 -7 lm: -41 w: -9", {"d_0": 0, "d_1": -7, "lm": -41, "w": -9}),
        ("LM0= -1.5e1 TM0= -1 -2", {"LM0": -15, "TM0_0": -1, "TM0_1": -2}),
        ("lm_0=-27.5 OOVPenalty=2.000", {"lm_0": -27.5, "OOVPenalty": 2}),
        ("-1 -2.5", {"feature_0": -1, "feature_1": -2.5}),
        ("LM0= -1 wt_=~=_x= 1 lm: -2 lm: -3", {"LM0": -1, "wt_=~=_x": 1, "lm_0": -2, "lm_1": -3}),
        ("", {}),
    ],
)
def test_features_are_named_in_every_dialect(file, field, features):
    found = only(file(f"0||| a b ||| {field} ||| -3\n"))
    assert (dict(zip(found.names, found.values, strict=True)), found.score) == (features, -3)


@pytest.mark.parametrize(
    ("line", "text", "score", "alignment"),
    [
        ("0 ||| a |0-1| b c |2-2|  ||| f: 1 ||| -3", "a b c", -3, "0-1=0-0 2-2=1-2"),
        ("0 ||| a b ||| f: 1 ||| -3 ||| 0-1=0 2=1 ||| 0-0 2-1", "a b", -3, "0-1=0 2=1"),
        ("0 ||| a b ||| f: 1 ||| -3 ||| 0-0 2-1 |||", "a b", -3, "0-0 2-1"),
        ("0 ||| a b ||| 0-0 1-1 ||| F0= -2 ||| -3", "a b", -3, "0-0 1-1"),
        ("0 ||| a ||| b |||  c ||| f: 1 ||| -3", "a ||| b |||  c", -3, ""),
        ("0 ||| 3-1 ||| f: 1 ||| -3", "3-1", -3, ""),
        ("0 |||  ||| f: 1 ||| 0", "", 0, ""),
        ("0 ||| a b ||| -3", "a b", -3, ""),
        ("0 ||| a b", "a b", None, ""),
    ],
)
def test_the_text_is_told_from_marks_and_other_fields(file, line, text, score, alignment):
    found = only(file(line))
    assert (found.text, found.score, found.alignment) == (text, score, alignment)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("1 ||| cut ||| LM0= -5", "is not of the form"),
        ("Loading the model", "is not of the form"),
        ("x ||| a ||| LM0= -5 ||| -1", "not with a sentence number"),
        ("1 ||| a ||| LM0= -5 ||| nan", "its total"),
        ("1 ||| a ||| LM0= five ||| -1", '"five" where its feature'),
        ("1 ||| a ||| LM0= TM0= 1 ||| -1", 'no number for the feature "LM0"'),
        ("0 ||| a ||| LM0= -5 ||| -1", "goes back from sentence 1 to 0"),
        ("99999999 ||| a ||| LM0= -5 ||| -1", "jumps"),
    ],
)
def test_a_malformed_line_is_reported_with_its_file_and_number(file, line, problem):
    with pytest.raises(TextkinError, match=rf"list\.nbest, line 4, .*{problem}"):
        texts(file(NBEST + line))


def test_a_skipped_sentence_keeps_its_line(file, capsys):
    assert texts(file(NBEST.replace("1 |||", "2 |||")))[1:] == [[""], ["voilà l'été"]]
    assert "1 sentence had no hypothesis" in capsys.readouterr().err


def test_plain_lines_keep_blanks_and_split_only_at_line_feeds(file):
    first, second = file(' a\u2028b\x0cc\x85 \n\n"x,\ty ||| z\n', "a.txt"), file("1\n2\n3", "b.en")
    assert texts(first, second) == [[" a\u2028b\x0cc\x85 ", "1"], ["", "2"], ['"x,\ty ||| z', "3"]]


@pytest.mark.parametrize("role", ["source", "reference"])
def test_counts_that_disagree_are_reported_both_ways(file, role):
    with pytest.raises(
        TextkinError, match=r"short ends after 1 sentence, but .*list\.nbest has more, at line 3"
    ):
        texts(file(NBEST), **{role: file("a\n", "short")})
    with pytest.raises(
        TextkinError, match=r"list\.nbest ends after 2 sentences, but .*long has more, at line 4"
    ):
        texts(file(NBEST), **{role: file("a\nb\n\nc\n", "long")})
    assert len(texts(file(NBEST), **{role: file("a\nb\n\n\n", "padded")})) == 2


def test_samples_group_consecutive_lines(file):
    assert texts(file("a\nb\nc\nd\n", "x"), samples=2) == [["a", "b"], ["c", "d"]]
    with pytest.raises(TextkinError, match="line 4, starts a list of 1"):
        texts(file("a\nb\nc\nd\n", "x"), samples=3)


def test_several_lists_are_merged_by_sentence(file):
    merged = next(iter(read_sentences([file(NBEST), file("x\ny\n", "plain")])))
    assert [(each.system, each.score) for each in merged.hypotheses] == [
        ("list.nbest", -6),
        ("list.nbest", -8),
        ("plain", None),
    ]


@pytest.mark.parametrize("name", ["table.tsv", "table.txt", "table"])
def test_a_table_is_grouped_by_source_wherever_its_rows_stand(file, name):
    rows = "id\tSource\tCandidate\tscore\treference\n1\ts\ta\t-1\tr\n2\tt\tb\t\tq\n3\ts \tc\t-2\t\n"
    first, second = read_sentences([file(rows, name)])
    assert [(each.text, each.score) for each in first.hypotheses] == [("a", -1), ("c", -2)]
    assert (first.references, second.source) == (["r"], "t")


def test_a_decimal_comma_is_read_unless_it_could_mark_thousands(file):
    assert only(file("source;candidate;score\ns;a;-2,5\n", "t.csv")).score == -2.5
    with pytest.raises(TextkinError, match='row 1, has "-2,500"'):
        only(file("source;candidate;score\ns;a;-2,500\n", "t.csv"))


def test_scores_are_not_taken_for_candidates(file):
    with pytest.raises(TextkinError, match="--text SOURCE --text CANDIDATE"):
        texts(file("source,score\ns,-1\n", "t.csv"))


def test_ids_keep_apart_sentences_with_the_same_source(file):
    assert texts(file("id,source,candidate\n7,s,a\n7,s,b\n8,s,c\n", "t.csv")) == [["a", "b"], ["c"]]


def test_a_source_given_only_on_a_first_row_is_refused(file):
    with pytest.raises(TextkinError, match="row 2, is blank"):
        texts(file("source,candidate\ns,a\n,b\nt,c\n,d\n", "t.csv"))


def test_tables_in_different_orders_are_not_merged(file):
    with pytest.raises(TextkinError, match=r'Sentence 1 of b\.csv is "t"'):
        texts(file("source,candidate\ns,a\nt,b\n", "a.csv"), file("source,candidate\nt,c\ns,d\n", "b.csv"))


def test_references_may_be_texts_files_or_lists_of_either(file):
    def references(given):
        return [each.references for each in read_sentences([[["a"], ["b"]]], reference=given)]

    path = file("x\ny\n", "ref.en")
    assert references(["x", "y"]) == references(path) == references([str(path)]) == [["x"], ["y"]]
    assert references([".", "see notes.txt"]) == [["."], ["see notes.txt"]]
    assert references([path, ["p", "q"]]) == [["x", "p"], ["y", "q"]]
    with pytest.raises(TextkinError, match=r"Cannot read missing\.en"):
        references([str(path), "missing.en"])


def test_reading_holds_one_sentence_at_a_time(file, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK", 2**14)
    path = file("".join(f"{n // 10} ||| {'word ' * 100} ||| f= 1 ||| -1\n" for n in range(5000)))
    tracemalloc.start()
    count = sum(1 for _ in read_sentences([path]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 500
    assert peak < path.stat().st_size / 10
