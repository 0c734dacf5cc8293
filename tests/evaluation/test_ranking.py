from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import pytrec_eval
from numpy.testing import assert_allclose

from textkin.evaluation import ranking as rank
from textkin.evaluation.ranking import Ranking, Truth

pytestmark = pytest.mark.filterwarnings("error")


def drawn(seed, fewest):
    """Uneven lists with equal scores, so that only their order can rank them."""
    random = np.random.default_rng(seed)

    def lists(most):
        sizes = random.integers(fewest, most, 40)
        return np.arange(40).repeat(sizes), np.concatenate([random.permutation(30)[:size] for size in sizes])

    ranking = Ranking(*(listed := lists(25)), np.ones(len(listed[0])), np.empty(0))
    ranking = replace(ranking, chosen=rank.ranks(ranking) <= random.integers(1, 8, 40)[ranking.queries])
    return ranking, Truth(*lists(14), np.arange(3, 40))


def trec(ranking, truth, kept, measure):
    links, run = {}, {}
    for query, item in zip(truth.queries, truth.items, strict=True):
        links.setdefault(str(query), {})[str(item)] = 1
    for place in np.flatnonzero(kept):
        run.setdefault(str(ranking.queries[place]), {})[str(ranking.items[place])] = -float(place)
    found = pytrec_eval.RelevanceEvaluator(links, {measure}).evaluate(run)
    return [next(iter(found[str(query)].values())) for query in truth.judged]


@pytest.mark.parametrize(
    ("figure", "measure"),
    [
        (rank.reciprocal_ranks, "recip_rank"),
        (rank.ndcg, "ndcg_cut.10"),
        (partial(rank.ndcg, k=3), "ndcg_cut.3"),
        (rank.top_one, "P.1"),
        (rank.candidate_recall, "set_recall"),
    ],
)
def test_rank_figures_agree_with_trec_eval(figure, measure):
    ranking, truth = drawn(0, fewest=1)
    assert_allclose(figure(ranking, truth), trec(ranking, truth, ranking.scores, measure))


@pytest.mark.parametrize(
    ("figure", "measure"),
    [
        (rank.cut_precision, "set_P"),
        (rank.cut_recall, "set_recall"),
        (partial(rank.f_scores, beta=1), "set_F"),
    ],
)
def test_cut_figures_agree_with_trec_eval(figure, measure):
    ranking, truth = drawn(1, fewest=1)
    assert_allclose(figure(ranking, truth), trec(ranking, truth, ranking.chosen, measure))


def test_f2_favours_recall():
    ranking = Ranking(np.zeros(4, int), np.arange(4), np.ones(4), np.ones(4, bool))
    assert_allclose(rank.f_scores(ranking, Truth(np.array([0]), np.array([2]), np.array([0]))), [5 / 8])


def test_a_query_with_no_link_scores_one_only_for_choosing_nothing(small):
    assert_allclose(rank.f_scores(*small), [0.5, 0, 0, 1])


def test_a_query_with_no_link_is_left_out_of_rank_figures_and_one_with_no_candidate_is_not(small):
    assert_allclose(rank.reciprocal_ranks(*small), [0.5, 0, np.nan, np.nan])
    for figure in (rank.ndcg, rank.top_one, rank.candidate_recall, rank.cut_recall):
        assert_allclose(figure(*small)[1:], [0, np.nan, np.nan])


def test_hits_mark_the_true_candidates(small):
    assert rank.hits(*small).tolist() == [False, True, True, False, False, False]


def test_a_repeated_link_counts_once(small):
    ranking, truth = small
    twice = Truth(np.tile(truth.queries, 2), np.tile(truth.items, 2), truth.judged)
    assert_allclose(rank.f_scores(ranking, twice), rank.f_scores(ranking, truth))


def test_large_32_bit_positions_do_not_collide():
    ranking = Ranking(np.int32([0, 2**30]), np.int32([2**30] * 2), np.ones(2), np.ones(2, bool))
    truth = Truth(np.int32([2**30]), np.int32([2**30]), np.int32([0, 2**30]))
    assert rank.hits(ranking, truth).tolist() == [False, True]


def test_an_empty_ranking_is_judged(small):
    empty = Ranking(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0, bool))
    assert_allclose(rank.f_scores(rank.best_fixed_cut(empty, small[1], 2), small[1]), [0, 0, 1, 1])


@pytest.mark.parametrize("beta", [0.5, 1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_the_best_fixed_cut_is_the_best_of_every_k(seed, beta):
    ranking, truth = drawn(seed, fewest=0)
    cuts = [replace(ranking, chosen=rank.ranks(ranking) <= k) for k in range(26)]
    best = max(cuts, key=lambda cut: rank.f_scores(cut, truth, beta).mean())
    assert rank.best_fixed_cut(ranking, truth, beta).chosen.tolist() == best.chosen.tolist()
