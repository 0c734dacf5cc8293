import pytest

from textkin.text.boilerplate import LEAST_SHARED, cores


def passage(count, mark="w"):
    return " ".join(f"{mark}{number}" for number in range(count))


@pytest.mark.parametrize(
    ("template", "core"),
    [
        (f"{passage(800)} {{}}", "w796 w797 w798 w799 {}"),
        (f"{{}} {passage(LEAST_SHARED)}", "{} w0 w1 w2 w3"),
        (f"{passage(40)} {{}} {passage(40, 'x')}", "w36 w37 w38 w39 {} x0 x1 x2 x3"),
        (f"{{0}} {passage(40)} {{0}}", "{0} w0 w1 w2 w3 w36 w37 w38 w39 {0}"),
        ("".join(map(chr, range(0x4E00, 0x4E40))) + "甲乙丙丁{}", "甲乙丙丁{}"),
    ],
    ids=["before", "after", "around", "between", "unspaced"],
)
def test_a_few_words_stay_around_each_difference(template, core):
    middles = ["refund my order", "hello"]
    texts = [template.format(middle) for middle in middles]
    assert [text.strip() for text in cores(*texts)] == [core.format(middle) for middle in middles]
    assert cores(*texts[::-1]) == cores(*texts)[::-1]


@pytest.mark.parametrize("shared", [0, LEAST_SHARED - 1])
def test_texts_that_share_no_long_passage_have_no_cores(shared):
    assert cores(f"{passage(shared)} yes", f"{passage(shared)} no") is None
