from datetime import UTC, datetime, timedelta

from headrace.runs.errands import SlotReading
from headrace.store.watches.replication_slots import MOST_MARKS, SlotRecord

START = datetime(2027, 1, 4, tzinfo=UTC)


def lags(minutes, confirmed_at):
    """The source writes 100 bytes a minute."""
    record = SlotRecord.model_construct(marks=[], reading=None)
    for minute in range(minutes):
        now, confirmed = START + timedelta(minutes=minute), 100 * (confirmed_at(minute) + 1)
        position = 100 * (minute + 1)
        record.note(
            SlotReading(exists=True, is_published=True, position=position, confirmed=confirmed), now
        )
        assert len(record.marks) <= MOST_MARKS
        yield record.lag_seconds(now) / 60


def test_a_follower_that_keeps_up_has_no_lag():
    assert set(lags(10, lambda minute: minute)) == {0}


def test_the_lag_of_a_stopped_job_grows_with_the_time_and_its_record_does_not():
    assert list(lags(500, lambda minute: 0))[-1] == 498


def test_a_follower_that_stays_behind_keeps_its_lag():
    assert set(list(lags(100, lambda minute: max(minute - 30, 0)))[40:]) == {29}
