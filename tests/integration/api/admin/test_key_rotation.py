"""The key is rotated under a running job, on an installation of its own."""

import asyncio
import contextlib
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest
from sqlalchemy import LargeBinary

from headrace.service.settings import SettingsError
from headrace.store.crypto.run_input import open_input
from headrace.store.crypto.vault import Vault
from headrace.store.db.database import Database
from headrace.store.schema import prepare
from headrace.store.tables import metadata
from headrace_api.admin.key_rotation import EVERYTHING_SEALED
from tests.support.api import Api, bash, job, ok, workflow
from tests.support.command import headrace
from tests.support.people import at, refusal
from tests.support.ports import free_port
from tests.support.rabbitmq import control
from tests.support.stack import ask, is_ready
from tests.support.waiting import eventually

OLD, NEW = "the old key, which is long enough", "the new key, which is long enough"
NOT_ENCRYPTED = {"logs.data", "results.data", "events.body", "tokens.digest", "attempts.line"}
NOT_BY_THE_KEY = {"idempotency_keys.answer"}  # but by one that is derived from a caller's token


def test_every_column_of_bytes_is_encrypted_anew_or_known_not_to_be_encrypted():
    columns = (column for table in metadata.tables.values() for column in table.c)
    of_bytes = {str(column) for column in columns if isinstance(column.type, LargeBinary)}
    rotated = {"installation.keyring", *(str(each.column) for each in EVERYTHING_SEALED.values())}
    assert of_bytes - rotated == NOT_ENCRYPTED | NOT_BY_THE_KEY


async def start_with(database, key):
    async with Database(database, "test", 1) as connected:
        await prepare(connected, Vault(key))


@pytest.mark.timeout(600)
def test_the_key_is_rotated_while_work_goes_on(stack, scratch):
    database, broker = stack.new_database(), urlsplit(stack.broker_url)
    control(stack, "add_vhost", "rotation")
    control(stack, "set_permissions", "-p", "rotation", broker.username, ".*", ".*", ".*")
    last_port = free_port()  # the executor finds an api only once the old key is gone
    own = {
        "database_url": database,
        "broker_url": broker._replace(path="/rotation").geturl(),
        "bootstrap_token": stack.token,
        "url": f"http://127.0.0.1:{last_port}",
    }

    def replicas(within, port=None, **keys):
        ports = {"api": port or free_port(), "supervisor": free_port()}
        for name, each in ports.items():
            within.enter_context(stack.serve(name, port=each, **own, **keys))
        eventually(lambda: all(is_ready(f"http://127.0.0.1:{p}") for p in ports.values()), 120)
        api = Api(f"http://127.0.0.1:{ports['api']}", stack.token, "default")
        within.callback(api.close)
        return api

    waiting = f"echo begun; until [ -e {scratch}/go ]; do sleep 0.05; done"
    definitions = [
        {"kind": "Connection", "name": "dw", "url": "postgresql://u:inplace@db/dw"},
        workflow(
            bash("a", waiting),
            bash(
                "b",
                'echo "${pin}${secret.s}${secret.t}$U" | wc -c',
                after="a",
                connections={"U": "dw"},
            ),
            params={"pin": {"value": "0", "masked": True}},
        ),
    ]
    request = {"json": {"params": {"pin": "12345"}}, "headers": {"Idempotency-Key": "k"}}
    with (
        stack.serve("executor", "--type", "bash", "--type", "sync", **own),
        contextlib.ExitStack() as first,
        contextlib.ExitStack() as second,
        contextlib.ExitStack() as third,
    ):
        old = replicas(first, key=OLD, second_key=NEW)
        old.secret("s", "first")
        old.secret("t", "to be replaced")
        old.apply(*definitions, definitions[1] | {"name": "again", "jobs": [bash("a", "exit 1")]})
        shop = stack.new_database()
        ask(shop, "create table t (id int primary key)")
        urls = {"shop": shop, "copy": stack.new_database()}
        ends = [{"kind": "Connection", "name": name, "url": url} for name, url in urls.items()]
        mirror = {"name": "m", "type": "sync", "mode": "replicate"}
        mirror["source"] = {"connection": "shop", "table": "t"}
        mirror["target"] = {"connection": "copy", "table": "t", "create": True}
        old.apply(*ends, workflow(mirror, name="mirror"))
        assert old.run("mirror")["state"] == "succeeded"
        failed = old.run("again", params={"pin": "678"})
        old.finish(old.command(failed, "rerun", version="latest"))
        run = ok(old.post("workflows/w/runs", **request))
        old.job_when(run, "a", "running")

        both = replicas(second, key=NEW, second_key=OLD)
        both.secret("t", "second")
        assert "swap its keys" in refusal(both.post(at(both, "key/rotate")), 409)
        first.close()
        for key in (OLD, NEW):
            with pytest.raises(SettingsError, match="both keys are needed"):
                asyncio.run(start_with(database, key))

        with ThreadPoolExecutor() as aside, psycopg.connect(database) as obstacle:
            obstacle.execute("select from runs for share")
            cut_off = aside.submit(both.post, at(both, "key/rotate"))
            ending = (
                "select pg_terminate_backend(pid) from pg_stat_activity where datname = "
                "current_database() and wait_event_type = 'Lock' "
                "and query like 'UPDATE runs SET input%'"
            )
            eventually(lambda: cut_off.done() or ask(database, ending))
            assert cut_off.result().status_code == 503
        said = headrace("key", "rotate", url=both.url, token=both.token)
        assert {"secrets: 0", "inputs: 2", "reruns: 1"} <= set(re.findall(r"\w+: \d+", said))
        ((copy,),) = ask(database, "select body -> 'pinned' ->> 'input' from commands")
        assert open_input(Vault(NEW), failed["id"], copy)["pin"].text == "678"

        new = replicas(third, last_port, key=NEW)
        second.close()
        eventually(lambda: "begun" in new.logs(run, "a"))
        (scratch / "go").touch()
        expected = len("12345firstsecondpostgresql://u:inplace@db/dw\n")
        assert job(new.finish(run), "b")["output"] == str(expected)
        assert {each["change"] for each in new.apply(*definitions)} == {"unchanged"}
        assert ok(new.post("workflows/w/runs", **request))["id"] == run["id"]
        ok(new.delete("workflows/mirror"))  # the drop opens the copy of its connection
        slots = "select from pg_replication_slots where database = current_database()"
        eventually(lambda: not ask(shop, slots))
