"""The pytest fixture `headrace`. Every pytest loads this, so it imports the rest only when used."""

import os
import secrets
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from headrace.client.trial_client import TrialClient
    from headrace_stack.throwaway import ThrowawayStack


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("headrace_values", "The values file for the fixture `headrace`.")


@pytest.fixture(scope="session")
def _headrace_stack() -> Iterator["ThrowawayStack"]:
    from headrace_stack.throwaway import ThrowawayStack

    with ThrowawayStack() as stack:
        yield stack


@pytest.fixture
def headrace(
    _headrace_stack: "ThrowawayStack", request: pytest.FixtureRequest
) -> Iterator["TrialClient"]:
    """A Client of a new workspace on a throwaway stack. It runs the project's files as they are."""
    from headrace.client.run_commands import cancel_everything
    from headrace.client.trial_client import TrialClient
    from headrace_stack.tmp_path_access import open_to_jobs

    config, workspace = request.config, f"test-{secrets.token_hex(6)}"
    named = config.getini("headrace_values")
    values = (
        (config.inipath.parent if config.inipath else config.rootpath) / named if named else None
    )
    server = _headrace_stack.server
    with (
        TrialClient(workspace, server, request.path.parent, values) as client,
        pytest.MonkeyPatch.context() as patch,
    ):
        # So that a `Client()` or a command in the code under test reaches no real server.
        for name, value in {
            "URL": server.url,
            "TOKEN": server.token,
            "WORKSPACE": workspace,
        }.items():
            patch.setenv(f"HEADRACE_{name}", value)
        if os.geteuid() == 0 and "tmp_path" in request.fixturenames:
            base = request.getfixturevalue("tmp_path_factory").getbasetemp()
            client.before_run = partial(open_to_jobs, request.getfixturevalue("tmp_path"), base)
        client.post("/workspaces", name=workspace)
        yield client
        cancel_everything(client)  # so that no job of this test is at work during the next
