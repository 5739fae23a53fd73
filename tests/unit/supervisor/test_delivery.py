from datetime import timedelta

from headrace_supervisor.alerts.delivery import pause_after
from headrace_supervisor.alerts.messages import message_of


def test_pauses_double_from_a_second_to_ten_minutes_for_a_day():
    pauses = [pause_after(tries, timedelta(hours=23)) for tries in (1, 2, 3, 10, 11, 5000)]
    assert [pause.total_seconds() for pause in pauses] == [1, 2, 4, 512, 600, 600]
    assert pause_after(1, timedelta(days=1)) is None


def test_an_alert_without_a_run_points_to_the_workflows_ticks():
    alert = {"id": 1, "workspace": "default", "workflow": "größe", "run_id": None}
    alert |= {"when": "missed", "subject": "s", "text": "t", "table": None}
    link = "http://api/w/default/workflows/gr%C3%B6%C3%9Fe?tab=ticks"
    assert message_of(alert, "http://api/").text.endswith(f"{link}\nheadrace why größe")
    assert message_of(alert, None).text == "t\nWorkspace: default\nheadrace why größe"
