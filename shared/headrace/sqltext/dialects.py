"""The dialect of each database, and which one a connection's URL names."""

import re
from collections.abc import Mapping
from dataclasses import replace

from headrace.sqltext.dialect import BEGINS_OR_ENDS, ENDS, Dialect

SUBPROTOCOL = re.compile(r"\s*(?:jdbc:(?:jtds:)?)?([a-z][a-z0-9-]*)(?:\+\w+)?:", re.IGNORECASE)
NO_ROUTINE = r"(?!(?:CREATE (?:OR ALTER )?|ALTER )(?:PROC|PROCEDURE|FUNCTION|TRIGGER) )"

POSTGRES = Dialect(
    "postgres",
    "Postgres",
    postgres_syntax=True,
    schemes=("postgresql", "postgres"),
    name_case="lower",
    longest_name=63,
    dollar_quotes=True,
    nested_comments=True,
    writing_functions="SELECT DISTINCT proname FROM pg_proc WHERE provolatile = 'v' "
    "AND pronamespace <> (SELECT oid FROM pg_namespace WHERE nspname = 'pg_catalog')",
    prql_target="postgres",
    strict_times=True,
    signs_interval_parts=True,
    array_literals=True,
    returns_padding=True,
    sqlglot_name="postgres",
    default_schema="public",
    temporary_schema="pg_temp",
    system_tables=r"pg_catalog\..*|pg_(?:class|namespace|attribute|type|proc|index(?:es)?|tables"
    r"|(?:mat)?views|constraint|inherits|database|roles|settings|locks|stat\w*|replication_\w+)",
    functions_write=True,
    functions_read=True,
)
MYSQL = Dialect(
    "mysql",
    "MySQL",
    schemes=("mysql", "mariadb"),
    name_quotes="`",
    string_quotes="'\"",
    escaping_quotes="'\"",
    narrow_n_strings=True,
    has_sql_mode=True,
    line_comment=r"(?:\#|--(?=[\x01-\x20\x7f]|\Z))[^\n]*+",
    running_comments=True,
    delimiter_command=True,
    controls_transaction=rf"{BEGINS_OR_ENDS}|XA |SET (?:\S+ ){{0,4}}AUTOCOMMIT ",
    commits_first=r"(?:CREATE|DROP) (?!(?:OR REPLACE )?TEMPORARY |PREPARE )"
    r"|(?:ALTER|RENAME|TRUNCATE|GRANT|REVOKE|LOCK|UNLOCK|OPTIMIZE|REPAIR|CHECK|FLUSH|RESET|CACHE"
    r"|INSTALL|UNINSTALL|ANALYZE (?:\w+ )?TABLE|SET PASSWORD|SET (?:\w+ )?TRANSACTION) ",
    procedures_commit=True,
    writing_functions="SELECT routine_name FROM information_schema.routines "
    "WHERE routine_type = 'FUNCTION' AND sql_data_access NOT IN ('NO SQL', 'READS SQL DATA')",
    length_function="char_length",
    prql_target="mysql",
    time_is_span=True,
    zero_dates=True,
    narrow_choices=True,
    sqlglot_name="mysql",
    changes_joins=True,
    ignores_column_case=True,
    schema_is="database",
    functions_write=True,
    functions_read=True,
    fills_by_name=True,
)
DUCKDB = Dialect(
    "duckdb",
    "DuckDB",
    schemes=("duckdb",),
    in_file=True,
    dollar_quotes=True,
    e_strings=True,
    changes_spaces=True,
    line_comment=r"--[^\n\r]*+",
    nested_comments=True,
    holds_statements="",
    controls_transaction=rf"{BEGINS_OR_ENDS}|END |ABORT ",
    refused_in_transaction=r"(?:(?:FORCE )?CHECKPOINT|VACUUM|ATTACH|DETACH) ",
    prql_target="duckdb",
    sqlglot_name="duckdb",
    ignores_case=True,
    ignores_column_case=True,
    default_schema="main",
    temporary_schema="temp",
    system_tables=r"pg_catalog\..*|(?:duckdb|sqlite)_\w+",
    reuses_aliases=True,
    joins_in_place=True,
    queries_files=True,
)
SQLITE = Dialect(
    "sqlite",
    "SQLite",
    schemes=("sqlite",),
    in_file=True,
    name_quotes='"`[',
    unescapable_quotes="[",
    controls_transaction=rf"{BEGINS_OR_ENDS}|END ",
    refused_in_transaction=r"(?:VACUUM|ATTACH|DETACH) "
    r"|PRAGMA (?:\S+ \. )?(?:FOREIGN_KEYS|JOURNAL_MODE|SYNCHRONOUS|WAL_CHECKPOINT) ",
    prql_target="sqlite",
    times_are_text=True,
    sqlglot_name="sqlite",
    ignores_case=True,
    ignores_column_case=True,
    default_schema="main",
    temporary_schema="temp",
    system_tables=r"(?:\w+\.)?sqlite_\w+",
    implies_recursion=True,
    joins_in_place=True,
    in_takes_table=True,
)
SQLSERVER = Dialect(
    "sqlserver",
    "SQL Server",
    schemes=("sqlserver", "mssql"),
    url_properties=True,
    loads_through_jar=True,
    name_quotes='["',
    needs_n_strings=True,
    nested_comments=True,
    separator="GO",
    controls_transaction=rf"{NO_ROUTINE}(?:.* )?"
    rf"(?:BEGIN (?:DISTRIBUTED )?TRAN(?:SACTION)?|{ENDS}) ",
    refused_in_transaction=rf"{NO_ROUTINE}(?:.* )?(?:(?:CREATE|ALTER|DROP) (?:DATABASE|FULLTEXT)"
    r"|(?:BACKUP|RESTORE) (?:DATABASE|LOG)|RECONFIGURE) ",
    length_function="len",
    prql_target="mssql",
    sqlglot_name="tsql",
    ignores_case=True,
    ignores_column_case=True,
    default_schema="dbo",
    system_tables=r"sys\..*",
    functions_read=True,
    implies_recursion=True,
)
ORACLE = Dialect(
    "oracle",
    "Oracle",
    schemes=("oracle",),
    loads_through_jar=True,
    name_case="upper",
    q_strings=True,
    separator="/",
    controls_transaction=rf"{ENDS}|(?:BEGIN|DECLARE) (?:.* )?{ENDS} ",
    commits_first=r"(?!ALTER SESSION )(?:CREATE|ALTER|DROP|RENAME|TRUNCATE|GRANT|REVOKE|COMMENT"
    r"|ANALYZE|PURGE|FLASHBACK|AUDIT|NOAUDIT) ",
    implicit_begin=True,
    typed_times=True,
    prql_target="oracle",
    sqlglot_name="oracle",
    pseudo_columns=("level", "rownum", "rowid", "sysdate", "systimestamp"),
    schema_is="user",
    system_tables=r"dual|sys\..*",
    functions_write=True,
    functions_read=True,
    implies_recursion=True,
)
CLICKHOUSE = Dialect(
    "clickhouse",
    "ClickHouse",
    schemes=("clickhouse", "ch"),
    loads_by_swap=True,
    name_quotes='`"',
    escaping_quotes="'\"`",
    dollar_quotes=True,
    line_comment=r"(?:--|//|\#[ !])[^\n]*+",
    nested_comments=True,
    holds_statements="",
    length_function="lengthUTF8",
    prql_target="clickhouse",
    text_holds_bytes=True,
    sqlglot_name="clickhouse",
    inserts_formats=True,
    default_schema="default",
    schema_is="database",
    system_tables=r"system\..*",
    reuses_aliases=True,
    joins_in_place=True,
    fills_by_name=True,
    in_takes_table=True,
)
TRINO = Dialect(
    "trino",
    "Trino",
    schemes=("trino",),
    line_comment=r"--[^\n\r]*+",
    typed_times=True,
    sqlglot_name="trino",
    ignores_case=True,
    ignores_column_case=True,
)
SPARK = Dialect(
    "spark",
    "Spark SQL",
    word=r"[\w\x00]++",
    name_quotes="`",
    string_quotes="'\"",
    escaping_quotes="'\"",
    doubles_quotes=False,
    fills_variables=True,
    quoting_settings="escapedStringLiterals|doubleQuotedIdentifiers",
    dollar_code=True,
    raw_strings=True,
    line_comment=r"--(?:\\\n|[^\n\r]|(?!))*+",
    nested_comments=True,
    hints=True,
    holds_statements="BEGIN ",
    sqlglot_name="spark",
    ignores_case=True,
    ignores_column_case=True,
    default_schema="default",
    temporary_schema="global_temp",
    reuses_aliases=True,
    queries_files=True,
)
SPARK_KEEPS_ESCAPES = "spark.sql.parser.escapedStringLiterals"
UNKNOWN = Dialect(
    "unknown",
    "a database of unknown dialect",
    is_guessed=True,
    name_quotes='"`',
    commits_first=r"(?:CREATE|ALTER|DROP|RENAME|TRUNCATE|GRANT|REVOKE) ",
    implicit_begin=True,
    typed_times=True,
    ignores_case=True,
    ignores_column_case=True,
    functions_write=True,
)
"""What a JDBC driver reaches, if its URL names none of the others."""
HIVE_LIKE = replace(
    UNKNOWN, name_quotes="`", string_quotes="'\"", escaping_quotes="'\"", doubles_quotes=False
)
"""The best guess at where the strings of Hive and its kin end, behind a JDBC driver."""

DIALECTS = (POSTGRES, MYSQL, DUCKDB, SQLITE, SQLSERVER, ORACLE, CLICKHOUSE, TRINO, SPARK)
BY_NAME = {dialect.name: dialect for dialect in DIALECTS}
SCHEMES = {scheme: dialect for dialect in DIALECTS for scheme in dialect.schemes}
HIVE_SCHEMES = ("hive", "hive2", "impala", "spark", "databricks", "kyuubi")


def dialect_of(url: str) -> Dialect | None:
    """None for a URL that is no database's."""
    scheme = match[1].lower() if (match := SUBPROTOCOL.match(url)) else ""
    if scheme in SCHEMES or not is_jdbc(url):
        return SCHEMES.get(scheme)
    return HIVE_LIKE if scheme in HIVE_SCHEMES else UNKNOWN


def is_jdbc(url: str) -> bool:
    return url.lstrip().lower().startswith("jdbc:")


def with_spark_conf(conf: Mapping[str, str]) -> Dialect:
    """Spark SQL as a session with these settings reads it."""
    return replace(SPARK, keeps_escapes=conf.get(SPARK_KEEPS_ESCAPES, "").strip().lower() == "true")


def in_sql_mode(sql_mode: str) -> Dialect:
    """MySQL as a session with this `@@sql_mode` reads it."""
    modes = sql_mode.split(",")
    names, strings = ('`"', "'") if "ANSI_QUOTES" in modes else ("`", "'\"")
    return replace(
        MYSQL,
        name_quotes=names + ("[" if "MSSQL" in modes else ""),
        string_quotes=strings,
        escaping_quotes="" if "NO_BACKSLASH_ESCAPES" in modes else strings,
    )
