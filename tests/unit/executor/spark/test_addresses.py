import socket
from types import SimpleNamespace

import pytest

from headrace_executor.spark.client_mode.addresses import advertise
from headrace_executor.spark.conf import LaunchSettings

pytestmark = pytest.mark.anyio

OWN, STATED = "192.0.2.1", "192.0.2.2"


@pytest.mark.parametrize(
    ("resolved", "stated", "host_and_bound"),
    [
        (OWN, None, [OWN, OWN]),
        (OWN, STATED, [STATED, "0.0.0.0"]),
        ("127.0.1.1", None, [None, None]),
        (None, None, [None, None]),
    ],
)
async def test_a_driver_on_yarn_gives_its_machines_address_unless_that_is_of_no_use(
    monkeypatch, resolved, stated, host_and_bound
):
    def look_up(name):
        if not resolved:
            raise socket.gaierror
        return resolved

    monkeypatch.setattr(socket, "gethostbyname", look_up)
    settings = LaunchSettings("yarn", {}, {}, None)
    machine = SimpleNamespace(settings=SimpleNamespace(address=stated))
    await advertise(SimpleNamespace(machine=machine), settings)
    given = [settings.conf.get(f"spark.driver.{key}") for key in ("host", "bindAddress")]
    assert given == host_and_bound
