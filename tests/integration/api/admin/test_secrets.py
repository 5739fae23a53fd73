import uuid
from urllib.parse import urlsplit

import pytest

from tests.support.api import bash, error_of, job, ok, query, workflow


def test_no_secret_is_stored_or_returned_in_clear(stack, api):
    named, in_url, masked, given = (uuid.uuid4().hex for _ in range(4))
    api.secret("named", named)
    script = 'echo "${secret.named} $DB ${key} ${token} ${header}" | tee /dev/stderr; exit 1'
    params = {
        "key": {"value": masked, "masked": True},
        "token": {"masked": True},
        "header": "Bearer ${key}",
    }
    api.apply(
        {"kind": "Connection", "name": "db", "url": f"postgresql://etl:{in_url}@localhost/dw"},
        workflow(bash("a", script, connections={"DB": "db"}), params=params),
    )
    run = api.run(params={"token": given})
    assert run["params"] == {"key": "***", "token": "***", "header": "Bearer ***"}
    assert job(run, "a")["attempts"][0]["error"].count("***") >= 4

    paths = [
        "secrets",
        "secrets/named",
        "connections",
        "connections/db",
        "workflows",
        "workflows/w",
    ]
    paths += [
        "workflows/w/versions/1",
        "export",
        "runs",
        f"runs/{run['id']}",
        f"runs/{run['id']}/jobs/a/logs",
    ]
    returned = "".join(api.get(path).raise_for_status().text for path in paths)
    returned += api.post("preview", json={"workflow": "w", "params": {"token": given}}).text
    tables = stack.sql("select tablename from pg_tables where schemaname = 'public'")
    for value in (named, in_url, masked, given):
        assert value not in returned
        for (table,) in tables:
            copies = f"select count(*) from {table} t where t::text ~ %s"
            assert stack.sql(copies, f"{value}|{value.encode().hex()}") == [(0,)], table


def test_a_job_gets_a_secrets_newest_value_and_it_cannot_be_deleted_while_used(api):
    api.secret("key", "short-one")
    assert job(api.run_jobs(bash("a", 'printf "${secret.key}" | wc -c')), "a")["output"] == "9"
    api.secret("key", "a-longer-one")
    assert job(api.run(), "a")["output"] == "12"
    assert api.delete("secrets/key").status_code == 409
    ok(api.delete("workflows/w"))
    ok(api.delete("secrets/key"))
    assert ok(api.get("secrets"))["items"] == []


@pytest.mark.parametrize("written", ["in its key", "in the url", "as a secret"])
def test_a_connections_password_changes_no_data(api, stack, written):
    role, url = api.workspace.replace("-", "_"), urlsplit(stack.new_database())
    stack.sql(f"create role {role} login password 'sal/es'")
    api.secret("pass", "sal/es")
    api.secret("team", "sal/es-north")
    login = role + ":sal%2Fes" * (written == "in the url")
    password = {"in its key": "sal/es", "as a secret": "${secret.pass}"}.get(written)
    url = url._replace(netloc=f"{login}@{url.hostname}:{url.port}").geturl()
    api.apply({"kind": "Connection", "name": "warehouse", "url": url, "password": password})
    run = api.run_jobs(
        query("data", """select 'presal' || '/es' as "sal/es" where '${secret.team}' > ''"""),
        query("error", "select ('sal' || '/es')::int"),
        query("given", "select 'pre${secret.pass}'"),
    )
    table = api.result(run, "data")
    assert (table["columns"][0]["name"], table["rows"]) == ("sal/es", [["presal/es"]])
    assert (job(run, "data")["output"], table["masked"]) == ("presal/es", False)
    assert '"***"' in error_of(run, "error")
    assert api.result(run, "given")["rows"] == [["pre***"]]
