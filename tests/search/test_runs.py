import numpy as np
import pytest

from textkin.search.runs import Standing, distinct_values, members, place_in_run, ranges, sum_in_run


@pytest.fixture(params=[0, 1, 200])
def groups(request):
    return np.random.default_rng(0).choice([0, 1, 2, 5, 9], request.param)


def test_ranges_are_laid_end_to_end(groups):
    starts = np.random.default_rng(1).integers(0, 50, len(groups))
    expected = [(at, start + step) for at, start in enumerate(starts) for step in range(groups[at])]
    assert list(zip(*ranges(starts, groups), strict=True)) == expected


def test_places_and_totals_start_again_with_each_run(groups):
    ordered, values = np.sort(groups), np.random.default_rng(1).normal(size=len(groups))
    so_far = [values[: at + 1][ordered[: at + 1] == group] for at, group in enumerate(ordered)]
    assert place_in_run(ordered).tolist() == [len(run) - 1 for run in so_far]
    np.testing.assert_allclose(sum_in_run(values, ordered), [run.sum() for run in so_far])


def test_distinct_values_and_their_members(groups):
    assert distinct_values(groups).tolist() == sorted(set(groups))
    expected = {group: np.flatnonzero(groups == group).tolist() for group in set(groups)}
    assert {group: rows.tolist() for group, rows in members(groups).items()} == expected


def test_standing_ranks_within_each_list_and_equal_values_stand_equal(groups):
    choices = np.float32([-np.inf, -2.5, -1e-30, -0.0, 0.0, 1e-30, 0.5, 0.5000001, 7, np.inf])
    values = np.random.default_rng(1).choice(choices, len(groups))
    standing = Standing(values, groups)
    greater = [(values[groups == group] > value).sum() for value, group in zip(values, groups, strict=True)]
    assert standing.rank.tolist() == greater
    lists = [sorted(values[groups == group], reverse=True) for group in range(groups.max(initial=-1) + 1)]
    assert standing.top(40, -9).tolist() == [(each + [-9] * 40)[:40] for each in lists]
