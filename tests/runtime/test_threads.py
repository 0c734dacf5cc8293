import threading
from itertools import count

import pytest

from textkin import TextkinError
from textkin.runtime.settings import Settings, current, using
from textkin.runtime.threads import blocks, cpu_quota, spread, thread_count


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, None),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu.max": "200000 100000\n"}, 2),
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "5000 100000\n"}, 1),
        ({"cpu.max": ""}, None),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "300000\n"}, None),
    ],
)
def test_a_containers_quota_is_read_in_whole_cores(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert cpu_quota(tmp_path) == cores


def test_results_keep_their_order_when_work_finishes_out_of_order():
    third_started = threading.Event()

    def work(item):
        if item == 0:
            assert third_started.wait(60)
        if item == 2:
            third_started.set()
        return -item

    with using(Settings(threads=2)):
        assert list(spread(work, range(50))) == [-item for item in range(50)]


@pytest.mark.parametrize("threads", [1, 3])
def test_an_error_reaches_the_caller_in_its_turn_and_stops_the_work(threads):
    items, results, before = count(), [], set(threading.enumerate())
    with using(Settings(threads=threads)), pytest.raises(ZeroDivisionError):
        for result in spread(lambda item: 6 // (3 - item), items):
            results.append(result)
    assert results == [2, 3, 6]
    assert next(items) < 20
    assert set(threading.enumerate()) <= before


def test_work_keeps_the_runs_settings_but_does_not_spread_again():
    with using(Settings(threads=3, cache=False, quiet=True)):
        assert set(spread(lambda item: current(), range(5))) == {Settings(threads=1, cache=False, quiet=True)}
        assert thread_count() == 3
    assert current() == Settings()


def test_fewer_than_one_thread_is_refused():
    with pytest.raises(TextkinError, match="--threads must be 1 or more"), using(Settings(threads=0)):
        pass


@pytest.mark.parametrize(("rows", "sizes"), [(0, []), (3, [3]), (7, [3, 3, 1])])
def test_blocks_cover_every_row_once(rows, sizes):
    assert [row for part in blocks(rows, 3) for row in range(part.start, part.stop)] == list(range(rows))
    assert [part.stop - part.start for part in blocks(rows, 3)] == sizes
