"""Postgres, where the functions that tell a transaction's fate are refused."""

from urllib.parse import urlsplit

import pytest

from tests.support.api import states
from tests.support.stack import ask


@pytest.mark.parametrize("function", ["pg_control_system()", "txid_current_if_assigned()"])
def test_a_user_who_may_not_ask_about_transactions_still_commits_once(stack, api, function):
    url, user = stack.new_database(), api.workspace.replace("-", "_")
    ask(url, f"create role {user} login password 'p'")
    ask(url, f"revoke execute on function {function} from public")
    ask(url, f"create table t (n int); grant all on t to {user}")
    parts = urlsplit(url)
    own = parts._replace(netloc=f"{user}:p@{parts.hostname}:{parts.port}").geturl()
    api.apply({"kind": "Connection", "name": "db", "url": own})
    statements = {"a": "insert into t values (1)", "b": "select count(*) from t"}
    run = api.run_jobs(
        *({"name": n, "type": "sql", "connection": "db", "sql": s} for n, s in statements.items())
    )
    assert states(run) == {"a": "succeeded", "b": "succeeded"}
    assert ask(url, "select n from t") == [(1,)]
