"""How does Spark reach a database by JDBC, so that its SQL means what it means to the executor?"""

from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from headrace.definitions.kinds.connection import Connection
from headrace.sqltext import postgres_lexer as postgres_text
from headrace.sqltext.dialects import dialect_of
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.tls_modes import FILE_OPTIONS, mode_of
from headrace_executor.databases.mysql import reader as mysql_reader
from headrace_executor.databases.mysql import session as mysql
from headrace_executor.databases.postgres import reader as postgres_reader
from headrace_executor.databases.postgres import session as postgres
from headrace_executor.databases.postgres.open_transactions import ONLY_READS
from headrace_executor.loading.database_source import Selection, reading
from headrace_executor.rows.source import Pair
from headrace_executor.spark.installation import JDBC_DRIVERS

POSTGRES_SETTINGS = {"search_path": "currentSchema", "options": "options"}
# The JDBC driver would put Java's zone in place of the server's.
POSTGRES_START = "SET TRANSACTION SNAPSHOT '{{snapshot}}'; SET LOCAL TimeZone = {}; {};"
SNAPSHOT = (
    "SELECT pg_export_snapshot(), set_config('idle_in_transaction_session_timeout', '0', true), "
    + ONLY_READS
)
WATCHED = (
    "SELECT 1 FROM pg_settings WHERE name = 'client_connection_check_interval' AND setting <> '0'"
)


def name_for(attempt: str) -> str:
    """That of Spark's sessions, by which they are found and ended."""
    return f"spark-{attempt}"


def may_read(connection: Connection) -> bool:
    dialect = dialect_of(connection.url)
    return dialect is not None and dialect.name in JDBC_DRIVERS


def is_reachable(session: Session) -> bool:
    """Not with certificates, which are files on this machine, or options that JDBC lacks."""
    address = session.address
    if any(key in address.options for key in FILE_OPTIONS):
        return False
    if isinstance(session, postgres.PostgresSession):
        return set(settings_of(session)) <= set(POSTGRES_SETTINGS) and "%" not in address.hosts
    return isinstance(session, mysql.MysqlSession)


def settings_of(session: Session) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(postgres.url_of(session.address)).query))


async def access_to(session: Session) -> dict[str, Any]:
    address = session.address
    mode = mode_of(address.options)
    properties = {"password": address.password}
    if isinstance(session, postgres.PostgresSession):
        [(user, database)] = await session.rows_of("SELECT session_user, current_database()")
        properties |= {POSTGRES_SETTINGS[key]: v for key, v in settings_of(session).items()}
        properties |= {"sslmode": mode, "ApplicationName": name_for(session.name)}
        if mode.startswith("verify"):
            properties["sslfactory"] = "org.postgresql.ssl.DefaultJavaSSLFactory"
        url = f"postgresql://{address.hosts}/{quote(str(database))}"
    else:
        [(_, cipher)] = await session.rows_of("SHOW SESSION STATUS LIKE 'Ssl_cipher'")
        flags = {
            "useSsl": bool(cipher),
            "trustServerCertificate": not mode.startswith("verify"),
            "disableSslHostnameVerification": mode != "verify-full",
            "allowPublicKeyRetrieval": mysql.may_fetch_key(address),
            "allowLocalInfile": False,
        }
        properties |= {key: str(flag).lower() for key, flag in flags.items()}
        # Spark quotes names as MySQL does only for this scheme.
        url = f"mysql://{address.hosts}/{address.database}?permitMysqlScheme"
        user = address.user
    return {
        "dialect": address.dialect.name,
        "driver": JDBC_DRIVERS[address.dialect.name].name,
        "url": f"jdbc:{url}",
        "properties": properties | {"user": user},
    }


async def reads_of(selection: Selection, pairs: list[Pair]) -> dict[str, Any]:
    """What the driver needs to read those cells."""
    reader, session = selection.reader, selection.reader.session
    assert isinstance(reader, postgres_reader.PostgresReader | mysql_reader.MysqlReader)
    cells = ", ".join(f"{reader.text_of(p.source)} AS c{n}" for n, p in enumerate(pairs))
    with reading():
        access = await access_to(session) | await start_of(session)
        await reader.begin([], selection.rows)
        # Only Postgres can hand its snapshot to sessions that Spark opens.
        splits = bool(access["snapshot"]) and selection.count > 1
        shared = splits and await reader.sessions_for(selection.count, selection.rows, None) > 0
        parts = await selection.parts(reader, shared=shared)
    queries = [f"SELECT {cells} FROM {rows}" for rows in parts]
    if isinstance(session, postgres.PostgresSession):
        queries = list(map(without_parameters, queries))
    return access | {"queries": queries, "concurrency": selection.at_once}


async def start_of(session: Session) -> dict[str, str | None]:
    """`start` opens each task's session, in the `snapshot` that the driver holds."""
    if isinstance(session, postgres.PostgresSession):
        [(zone,)] = await session.rows_of("SHOW TimeZone")
        watch = postgres.WATCH_CLIENT if await session.rows_of(WATCHED) else ""
        start = POSTGRES_START.format(session.dialect.quote_text(str(zone)), watch)
        return {"start": postgres_reader.BEGIN.format(start), "snapshot": SNAPSHOT}
    [(mode,)] = await session.rows_of("SELECT @@sql_mode")
    locks = " OR ".join(f"GET_LOCK('{lock}', 0)" for lock in mysql.locks_of(name_for(session.name)))
    return {
        "start": f"{mysql_reader.SETTINGS}, sql_mode = '{mode}', @held = {locks}",
        "snapshot": None,
    }


def without_parameters(sql: str) -> str:
    """To JDBC, Postgres's operator ? is a parameter, unless it is doubled."""
    pieces, at = [], 0
    for token in postgres_text.tokens(sql):
        if token.text == "?":
            pieces.append(sql[at : token.end])
            at = token.start
    return "".join(pieces) + sql[at:]
