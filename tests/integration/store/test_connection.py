import pytest

from headrace.service.settings import SettingsError
from headrace.store.db.connection import arguments_for
from headrace.store.db.database import Database
from headrace.store.schema import prepare
from tests.support.pgbouncer import pgbouncer


async def refusal(url):
    async with Database(url, "test", 1) as database:
        with pytest.raises(SettingsError) as raised:
            await prepare(database, None)
    return str(raised.value)


@pytest.mark.anyio
async def test_a_pooled_session_gets_its_settings_and_leaves_none_behind(stack):
    with pgbouncer(stack.new_database(), "session") as url:
        for settings, seqscan in (({"enable_seqscan": "off"}, "off"), ({}, "on")):
            async with Database(url, "test", 1, **settings) as pool, pool.connection() as db:
                shown = [await db.fetchval(f"show {name}") for name in ("jit", "enable_seqscan")]
            assert shown == ["off", seqscan]


@pytest.mark.anyio
async def test_what_a_pooler_will_never_serve_ends_a_service_with_the_cause(stack):
    with pgbouncer(stack.new_database(), "transaction") as url:
        assert "pooler in transaction mode" in await refusal(url)
        assert "unsupported startup parameter: work_mem" in await refusal(f"{url}?work_mem=1MB")
        assert "authentication failed" in await refusal(url.replace("@", "wrong@"))


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("connect_timeout=soon", "`connect_timeout` must be a whole number"),
        ("colour=red", 'unrecognized configuration parameter "colour"'),
        ("gssencmode=require", "is not supported"),
        ("channel_binding=require", "the server offers no TLS"),
        ("sslmode=require", "the server offers no TLS"),
    ],
)
async def test_an_option_that_cannot_be_met_ends_a_service_with_the_cause(stack, query, cause):
    assert cause in await refusal(f"{stack.database_url}?{query}")


def test_a_certificate_is_checked_in_place_of_channel_binding():
    url = "postgresql://u:p@h/d?sslmode=require&channel_binding=require"
    assert arguments_for(url)["ssl"].check_hostname
    private = arguments_for(f"{url}&sslrootcert=ca.crt")["dsn"]
    assert private == "postgresql://u:p@h/d?sslmode=verify-full&sslrootcert=ca.crt"
