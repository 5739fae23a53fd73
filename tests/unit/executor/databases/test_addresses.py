"""URLs as users have them, from the file to the driver."""

import pytest

from headrace.definitions.fields import SEALED_PREFIX, Language
from headrace.definitions.kinds.connection import Connection
from headrace.portability.inline_secrets import seal
from headrace.templates.pieces import Value
from headrace.templates.quoting.assembly import join
from headrace.templates.scanner import scan
from headrace_executor.databases.generic.address import address_of
from headrace_executor.databases.generic.tls_modes import mode_of
from headrace_executor.errors import JobError


def address(url, **keys):
    """Once its password has been stored as a secret, and put back."""
    written = Connection(kind="Connection", name="db", url=url, **keys)
    stored, secrets = seal(written, lambda *_: f"{SEALED_PREFIX}a")
    secret = secrets.get(f"{SEALED_PREFIX}a", "")
    pieces = scan(stored.url, Language.URL, (), "${}")
    url = join(pieces, Language.URL, lambda _: Value(secret, secret, masked=True))
    found = address_of(stored.model_copy(update={"url": url}))
    assert not found.password or found.password[-2:] not in stored.url
    return found


@pytest.mark.parametrize(
    ("url", "dialect", "place", "password"),
    [
        ("mysql+pymysql://me:p%40zz@h/dw", "mysql", "h/dw", "p@zz"),
        ("jdbc:mariadb://h:1/dw?user=me&password=p%26zz", "mysql", "h:1/dw", "p&zz"),
        ("jdbc:sqlserver://h;user=me;password=%41@&#zz", "sqlserver", "h", "%41@&#zz"),
        ("jdbc:sqlserver://h:1;user=me;password={a;b=}}zz}", "sqlserver", "h:1", "a;b=}zz"),
        ("jdbc:sqlserver://h;databaseName=dw;user=me", "sqlserver", "h/dw", ""),
        ("jdbc:oracle:thin:me/p%41zz@//h:1521/dw", "oracle", "h:1521/dw", "p%41zz"),
        ("jdbc:oracle:thin:me/zz@h:1521:DW", "oracle", "h:1521:DW", "zz"),
        ("oracle://me:zz@h/dw", "oracle", "h/dw", "zz"),
        ("jdbc:ch:https://h/dw?user=me", "clickhouse", "h/dw", ""),
        ("jdbc:trino://h:443/hive/sales?user=me", "trino", "h:443/hive/sales", ""),
    ],
)
def test_a_url_gives_its_dialect_place_and_login(url, dialect, place, password):
    found = address(url)
    assert (found.dialect.name, found.place) == (dialect, place)
    assert (found.user, found.password) == ("me", password)


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("sqlite:///data/a%20b.db", "/data/a b.db"),
        ("sqlite:////data/a.db", "/data/a.db"),
        ("jdbc:duckdb:/data/a.db", "/data/a.db"),
        ("jdbc:sqlite::memory:", ""),
    ],
)
def test_a_url_gives_its_file(url, path):
    assert address(url).database == path


def test_a_jar_gets_its_url_as_it_was_written():
    url = "jdbc:hive2://h:10000/default;user=me;password=p@%41zz"
    assert address(url, driver="hive.jar").jdbc_url == url
    with pytest.raises(JobError, match="needs a `driver`"):
        address(url)


@pytest.mark.parametrize(
    ("url", "mode"),
    [
        ("mysql://h/", "prefer"),
        ("jdbc:mysql://h/?sslMode=VERIFY_IDENTITY", "verify-full"),
        ("jdbc:mysql://h/?useSSL=true&verifyServerCertificate=false", "require"),
        ("jdbc:postgresql://h/?ssl=true", "verify-full"),
        ("postgresql://h/?sslmode=require&sslrootcert=/a.pem", "verify-ca"),
        ("jdbc:sqlserver://h;encrypt=true;trustServerCertificate=true", "require"),
        ("jdbc:sqlserver://h;encrypt=false", "disable"),
        ("jdbc:clickhouse:https://h/", "verify-full"),
    ],
)
def test_each_drivers_words_for_tls_are_understood(url, mode):
    assert mode_of(address(url).options) == mode
