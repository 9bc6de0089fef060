"""Bundling and the rule for lost workers, without Ray."""

from collections import deque

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fer_bench.execution.pieces import Needs, Piece
from fer_bench.execution.schedule import ATTEMPTS, BUNDLE_SECONDS, Schedule
from fer_bench.execution.workers import InProcess


class Noting(Piece):
    def __init__(self, seconds, memory=0):
        super().__init__("a job", Needs(seconds, memory))
        self.ends = []

    def work(self):
        raise NotImplementedError

    def reported(self, report):
        self.ends.append(report.end)


def scheduled(pieces, cores):
    schedule = Schedule(pieces, lambda piece: piece.needs.memory_bytes)
    schedule.look_ahead(cores)
    return schedule


def bundles(schedule, cores):
    while schedule.waiting:
        yield schedule.bundle(next(iter(schedule.waiting)))
        schedule.look_ahead(cores)


def test_a_request_is_made_again_for_a_cluster_that_has_changed():
    cores, pieces = [8], [Noting(5), Noting(5)]
    schedule = Schedule(pieces, lambda piece: cores[0])
    schedule.look_ahead(1)
    cores[0] = 2
    schedule.reconsider()
    assert {request: list(queue) for request, queue in schedule.waiting.items()} == {2: pieces}


@given(st.lists(st.tuples(st.floats(0, 5), st.integers(0, 2))), st.integers(1, 8))
def test_every_piece_is_in_one_bundle_of_short_ones_or_alone(needs, cores):
    pieces = [Noting(*each) for each in needs]
    found = list(bundles(scheduled(pieces, cores), cores))
    assert sorted(id(piece) for bundle in found for piece in bundle) == sorted(map(id, pieces))
    for bundle in found:
        assert len({piece.needs.memory_bytes for piece in bundle}) == 1
        assert len(bundle) == 1 or sum(piece.needs.seconds for piece in bundle) <= BUNDLE_SECONDS + 1e-9


def test_bundles_are_full_until_the_end_and_few_pieces_are_held():
    unseen = (Noting(BUNDLE_SECONDS / 128) for _ in range(2000))
    sizes = [len(bundle) for bundle in bundles(scheduled(unseen, 2), 2)]
    assert sizes[:10] == [128] * 10 and sizes[-1] == 1 and len(sizes) < 25
    unseen = (Noting(BUNDLE_SECONDS / 128) for _ in range(2000))
    scheduled(unseen, 2)
    assert len(list(unseen)) == 2000 - 2 * 128


def test_only_the_running_piece_pays_for_a_lost_worker():
    killer, *mates = pieces = [Noting(0.125) for _ in range(4)]
    schedule = scheduled(pieces, 1)
    for _ in range(ATTEMPTS):
        bundle = schedule.bundle(0)
        assert not killer.ends and bundle == deque(pieces)
        schedule.lost(bundle, "its worker crashed")
    assert [end.reason for end in killer.ends] == ["it was cut short 3 times, last because its worker crashed."]
    assert schedule.bundle(0) == deque(mates)
    assert [(each.losses, each.ends) for each in mates] == [(0, [])] * 3


def test_workers_that_never_start_end_the_run_but_a_few_fail_nothing():
    pieces = [Noting(1) for _ in range(3)]
    schedule = scheduled(pieces, 1)
    for _ in range(3 * (ATTEMPTS - 1)):
        schedule.lost_while_starting(0, "its node left")
    assert not any(each.ends for each in pieces)
    for _ in range(3):
        schedule.lost_while_starting(0, "its node left")
    assert not schedule.waiting and all(each.ends for each in pieces)


def test_a_call_raises_in_the_driver():
    assert list(InProcess().map(divmod, 7, [2, 3])) == [(3, 1), (2, 1)]
    with pytest.raises(ZeroDivisionError):
        list(InProcess().map(divmod, 7, [2, 0]))
