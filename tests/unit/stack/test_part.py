import time

from headrace_stack.logs import Log
from headrace_stack.part import Part


def test_a_part_that_keeps_dying_waits_ever_longer_until_it_has_run_steadily(tmp_path, monkeypatch):
    now = 0.0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    part = Part("api", [], {}, Log(tmp_path, "api"))
    pauses = []
    for _ in range(8):
        part.back_off()
        pauses.append(part.due_at - now)
    assert pauses == [0.25, 0.5, 1, 2, 4, 8, 15, 15]
    now = 10.0
    part.back_off()
    assert part.due_at == now
