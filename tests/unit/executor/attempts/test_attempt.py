import asyncio
from unittest.mock import AsyncMock, MagicMock, Mock

import pytest
from structlog.testing import capture_logs

from headrace_executor.attempts import attempt

SECRET = "hunter2-Zq9"


@pytest.mark.anyio
async def test_an_unexpected_error_is_logged_with_its_traceback_and_no_secret(monkeypatch):
    async def broken(context):
        context.masker.add([SECRET])
        raise AttributeError(SECRET)

    monkeypatch.setattr(attempt, "runner_for", AsyncMock(return_value=broken))
    go, assignment = asyncio.Event(), MagicMock(attempt=1, action="run")
    assignment.work.log_offsets = {}
    go.set()
    machine = MagicMock()
    machine.processes.explained = lambda error, started: error
    with capture_logs() as logged:
        outcome = await attempt.Attempt(
            assignment, machine, Mock(), Mock(), go, asyncio.Event()
        ).run()
    [entry] = logged
    assert outcome.error == "the executor failed: AttributeError: ***"
    assert ", in broken\n" in entry["exception"]
    assert SECRET not in str(entry)
