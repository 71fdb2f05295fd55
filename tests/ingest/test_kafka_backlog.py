from types import SimpleNamespace

import pytest

from spiralwatch.ingest.kafka_backlog import BURST_SECONDS, LONGEST_HOLD_SECONDS, Backlog, Stretch


def records(partition, offsets, size=10):
    return [
        SimpleNamespace(partition=partition, offset=offset, timestamp=1, key=b"m", value=bytes(size))
        for offset in offsets
    ]


@pytest.fixture
def idle():
    """Two empty partitions, caught up with at time 0."""
    backlog = Backlog([0, 1])
    backlog.fetched_to |= {0: 0, 1: 0}
    backlog.note_ends({0: 0, 1: 0}, 0)
    assert not backlog.is_behind(0)
    return backlog


def test_what_the_topic_held_at_the_start_is_a_backlog_until_it_is_stored():
    backlog = Backlog([0])
    assert backlog.is_behind(0)
    assert backlog.lag_records() is None
    backlog.add(0, records(0, range(3)))
    backlog.note_ends({0: 3}, 0)
    assert backlog.is_behind(0)
    assert backlog.lag_records() == 3
    backlog.remove(backlog.next_records())
    assert not backlog.is_behind(0)


def test_a_burst_is_no_backlog_until_it_has_had_to_wait(idle):
    idle.add(0, records(0, range(50_000)))
    idle.note_ends({0: 50_000, 1: 0}, 10)
    assert not idle.is_behind(10 + BURST_SECONDS - 0.1)
    assert idle.is_behind(10 + BURST_SECONDS + 0.1)


def test_what_piled_up_in_a_short_outage_is_a_backlog_at_once(idle):
    idle.add(0, records(0, range(3)))
    idle.note_outage()
    assert idle.is_behind(1)
    idle.remove(idle.next_records())
    assert not idle.is_behind(1)


def test_a_steady_stream_that_is_never_quite_drained_is_no_backlog(idle):
    for second in range(1, 60):
        waiting = idle.next_records()
        idle.add(0, records(0, [second - 1]))
        idle.note_ends({0: second, 1: 0}, second)
        idle.remove(waiting)
        assert idle.lag_records() == 1
        assert not idle.is_behind(second)


def test_offsets_cross_gaps_and_never_an_unstored_record(idle):
    idle.add(0, records(0, [5, 9, 10**9]))
    idle.remove(idle.next_records()[:2])
    assert idle.stored_to() == {0: 10**9, 1: 0}
    idle.remove(idle.next_records())
    assert idle.stored_to() == {0: 10**9 + 1, 1: 0}


def test_a_lone_record_overtakes_another_partitions_backlog(idle):
    idle.add(0, records(0, range(10_000)))
    idle.add(1, records(1, [0]))
    assert idle.next_records()[0].partition == 1


def test_busy_partitions_take_turns(idle):
    for partition in (0, 1):
        idle.add(partition, records(partition, range(10_000)))
    turns = []
    for _ in range(4):
        idle.remove(batch := idle.next_records())
        turns.append(batch[0].partition)
    assert turns == [0, 1, 0, 1]


def test_fetching_stops_when_enough_waits(idle):
    idle.add(0, records(0, range(64), size=2**20))
    assert idle.is_full
    idle.remove(idle.next_records())
    assert not idle.is_full


def test_a_lasting_lag_holds_pages_only_for_a_while():
    stretch = Stretch()
    held = [second for second in range(3600) if stretch.holds(True, second)]
    assert held == list(range(LONGEST_HOLD_SECONDS))
    assert not stretch.holds(False, 3600)
    assert stretch.holds(True, 3601)


def test_the_end_of_a_long_outage_holds_pages_again():
    stretch = Stretch()
    stretch.holds(True, 0)
    stretch.renew(3600)
    assert stretch.holds(True, 3600)


def test_a_broker_that_keeps_coming_back_leaves_room_for_pages():
    stretch, free = Stretch(), []
    for second in range(200):
        stretch.renew(second)
        free += [second] * (not stretch.holds(True, second))
    assert free[0] == LONGEST_HOLD_SECONDS
    assert len(free) >= 30
