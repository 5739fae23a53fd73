import time

from headrace_stack.component import Component
from headrace_stack.logs import Log
from headrace_stack.ports import Ports
from headrace_stack.services import service_components
from tests.support.deadlines import latest_exit


def test_a_part_that_keeps_dying_waits_ever_longer_until_it_has_run_steadily(tmp_path, monkeypatch):
    now = 0.0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    component = Component("api", [], {}, Log(tmp_path, "api"))
    pauses = []
    for _ in range(8):
        component.back_off()
        pauses.append(component.due_at - now)
    assert pauses == [0.25, 0.5, 1, 2, 4, 8, 15, 15]
    now = 10.0
    component.back_off()
    assert component.due_at == now


def test_no_service_is_killed_before_its_own_deadline(tmp_path):
    stack = dict.fromkeys(("url", "token", "database_url", "broker_url"), "")
    with Ports({}) as ports:
        components = service_components(tmp_path, stack, "key", 0, ports)
    for component in components:
        service = component.name.partition("-")[0]
        drain = {"HEADRACE_DRAIN_GRACE": "6h"} if service == "executor" else {}
        assert component.stop_timeout > latest_exit(service, drain)
