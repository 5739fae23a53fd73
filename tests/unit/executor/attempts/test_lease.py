import time

from headrace_executor.attempts.lease import Lease


def lease_of(seconds):
    lapses, deadlines = [], []
    lease = Lease(lambda: lapses.append(True), lambda _, until: deadlines.append(until))
    lease.seconds = seconds
    return lease, lapses, deadlines


def test_a_renewal_that_comes_too_late_does_not_undo_the_lapse():
    lease, lapses, _ = lease_of(100)
    lease.renew(time.monotonic() - 71)
    lease.renew(time.monotonic())
    lease.check()
    assert lapses == [True]


def test_a_late_reply_does_not_shorten_what_a_confirmed_repeat_gave():
    lease, lapses, _ = lease_of(100)
    lease.renew(time.monotonic())
    lease.renew(time.monotonic() - 500)
    lease.check()
    assert lapses == []


def test_the_guard_is_seldom_woken_yet_acts_after_the_executor_and_within_the_lease():
    lease, _, deadlines = lease_of(100)
    now = time.monotonic()
    for second in range(60):
        lease.renew(now + second)
        assert 70 < deadlines[-1] - (now + second) < 100
    assert len(deadlines) <= 12


def test_a_warning_takes_back_what_the_brokers_confirms_gave():
    lease, lapses, deadlines = lease_of(100)
    lease.renew(time.monotonic())
    lease.shorten(71)
    lease.check()
    assert lapses == [True]
    assert deadlines[-1] < time.monotonic() + 10
