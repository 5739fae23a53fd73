"""What a stack says while it is slow to start."""

import subprocess
import sys

PROGRAM = """
import contextlib, pathlib, sys
from headrace_stack import process_monitor as m
from headrace_stack.logs import Log

m.why_not_ready = lambda port: "cannot reach the broker"
data = pathlib.Path(sys.argv[1])
(data / "logs").mkdir(exist_ok=True)
parts = [
    m.Component(n, ["/bin/sleep", "60"], {}, Log(data, n), health_port=1) for n in sys.argv[2:]
]
monitor = m.ProcessMonitor(parts)
ticks = iter([0, 16, 121])
m.time = type("Clock", (), {"monotonic": lambda: next(ticks)})
try:
    with contextlib.suppress(m.StackError):
        monitor.start()
finally:
    m.kill_children()
"""


def test_a_slow_start_blames_only_a_server_that_the_stack_is_not_starting(tmp_path):
    def said(*components):
        command = [sys.executable, "-c", PROGRAM, tmp_path, *components]
        return subprocess.check_output(command, text=True)

    own = said("rabbitmq", "postgres", "executor")
    assert "Still starting" in own and "cannot reach" not in own
    assert "executor: cannot reach the broker" in said("postgres", "executor")
