"""How Spark reaches Postgres by JDBC."""

from urllib.parse import parse_qsl, quote, urlsplit

from headrace.sqltext.postgres_lexer import tokens
from headrace_executor.databases.generic.spark_access import SparkAccess, spark_session_name
from headrace_executor.databases.generic.tls_modes import mode_of
from headrace_executor.databases.postgres.open_transactions import ONLY_READS
from headrace_executor.databases.postgres.reader import BEGIN
from headrace_executor.databases.postgres.session import WATCH_CLIENT, url_of

SETTINGS = {"search_path": "currentSchema", "options": "options"}
# The JDBC driver would put Java's zone in place of the server's.
START = "SET TRANSACTION SNAPSHOT '{{snapshot}}'; SET LOCAL TimeZone = {}; {};"
SNAPSHOT = (
    "SELECT pg_export_snapshot(), set_config('idle_in_transaction_session_timeout', '0', true), "
    + ONLY_READS
)
WATCHED = (
    "SELECT 1 FROM pg_settings WHERE name = 'client_connection_check_interval' AND setting <> '0'"
)


class PostgresSparkAccess(SparkAccess):
    relay_columns = "(piece bigint PRIMARY KEY, data bytea NOT NULL)"
    relay_note = "INSERT INTO {} VALUES ({}, '') ON CONFLICT DO NOTHING"
    current_schema = "current_schema()"

    def is_possible(self) -> bool:
        """Nor with options that JDBC lacks, or through a socket file."""
        if not super().is_possible():
            return False
        return set(self._settings()) <= set(SETTINGS) and "%" not in self.session.address.hosts

    async def login(self) -> tuple[str, dict[str, str | None]]:
        session, mode = self.session, mode_of(self.session.address.options)
        [(user, database)] = await session.rows_of("SELECT session_user, current_database()")
        properties = {"user": user} | {SETTINGS[key]: v for key, v in self._settings().items()}
        properties |= {"sslmode": mode, "ApplicationName": spark_session_name(session.name)}
        if mode.startswith("verify"):
            properties["sslfactory"] = "org.postgresql.ssl.DefaultJavaSSLFactory"
        return f"jdbc:postgresql://{session.address.hosts}/{quote(str(database))}", properties

    async def task_start(self) -> tuple[str, str | None]:
        session = self.session
        [(zone,)] = await session.rows_of("SHOW TimeZone")
        watch = WATCH_CLIENT if await session.rows_of(WATCHED) else ""
        return BEGIN.format(START.format(session.dialect.quote_text(str(zone)), watch)), SNAPSHOT

    def escaped(self, query: str) -> str:
        """To JDBC, Postgres's operator ? is a parameter, unless it is doubled."""
        pieces, at = [], 0
        for token in tokens(query):
            if token.text == "?":
                pieces.append(query[at : token.end])
                at = token.start
        return "".join(pieces) + query[at:]

    def _settings(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(url_of(self.session.address)).query))
