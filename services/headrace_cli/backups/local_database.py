"""The database of an `up` folder, started alone so that it can be restored into."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from headrace_stack.component import Component
from headrace_stack.data_folder import SavedState, save_state
from headrace_stack.errors import StackError
from headrace_stack.ports import Ports
from headrace_stack.postgres import postgres_component, postgres_url

POLL = 0.05
READY = 7  # the line of postmaster.pid that gives the server's status


@contextmanager
def database_of(data: Path, state: SavedState) -> Iterator[str]:
    save_state(data, state)
    if outside := os.environ.get("HEADRACE_DATABASE_URL"):
        yield outside
        return
    with Ports(state.ports) as ports:
        access = ports.choose("postgres"), state.postgres_password
        component = postgres_component(data, *access)
        component.start()
        try:
            wait_until_ready(component, data / "postgres" / "data" / "postmaster.pid")
            yield postgres_url(*access)
        finally:
            component.send(component.stop_signal)
            if component.process:
                component.process.wait()


def wait_until_ready(component: Component, lock: Path) -> None:
    while not (lock.exists() and lock.read_text().split("\n")[READY:][:1] == ["ready   "]):
        if ending := component.collect():
            raise StackError(f"Postgres could not start: it {ending}. {component.log.quote()}")
        time.sleep(POLL)
