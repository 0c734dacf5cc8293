from html.parser import HTMLParser

import numpy as np
import pytest

MARKUP = '</td><script>alert("x")</script><img src="a.png"> &amp;'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(params=["related", "duplicate", "match"])
def report(request, pairs, matches, small):
    """The page of each job, with one text wherever a user's words can appear."""

    def written(text):
        options = {"by": [text] * 10, "texts": ([text] * 10,) * 2}
        options |= {"importance": {text: 1.0}, "signature": {"model": text}}
        if request.param == "match":
            return matches(*small, baselines={text: small[0]}, **options).html()
        scores = np.linspace(0, 1, 10)
        return pairs(request.param, [1, 0] * 5, scores, baselines={text: scores}, **options).html()

    return written


def test_markup_in_a_text_stays_text(report):
    page = Page(report(MARKUP))
    assert page.tags == Page(report("plain")).tags
    assert MARKUP in page.texts


def test_the_page_has_plots_and_loads_nothing(report):
    html = report("plain")
    page = Page(html)
    assert "polyline" in page.tags
    assert not {"script", "link", "img", "iframe", "object"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert not any(mark in html for mark in ("url(", "@import", "://"))


def test_a_text_sets_its_own_direction(report):
    assert '<td dir="auto">مرحبا</td>' in report("مرحبا")


def test_a_long_text_is_cut(pairs):
    page = Page(pairs("duplicate", [0], [0.9], texts=(["x" * 5000], ["y"])).html())
    assert "x" * 239 + "…" in page.texts


@pytest.mark.parametrize("task", ["related", "duplicate"])
def test_the_page_stays_small_for_many_pairs(pairs, task):
    scores = np.random.default_rng(0).random(8000)
    assert len(pairs(task, np.arange(8000) % 2, scores).html()) < 80_000
