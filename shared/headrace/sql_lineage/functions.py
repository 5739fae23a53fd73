"""Tells built-in functions from users' own, and what a function that gives a table reads."""

import re
from dataclasses import replace

from sqlglot import exp

from headrace.sql_lineage.model import Dataset
from headrace.sql_lineage.namespace import located
from headrace.sql_lineage.rows import UNKNOWN_ROWS, Rows
from headrace.sql_lineage.session import Session

BUILT_IN = re.compile(
    r"""(?:jsonb?|regexp|pg|txid|inet6?|bit|xml|st)_\w+
    | array_(?:append|cat|dims|fill|length|lower|ndims|positions?|prepend|remove|replace
    |to_json|upper)
    | make_(?:date|time|timestamp|timestamptz|interval) | justify_(?:days|hours|interval)
    | to_(?:jsonb?|hex|ascii|regclass|tsvector|tsquery|date|char|clob|timestamp(?:_tz)?|seconds)
    | (?:clock|statement|transaction|unix|utc)_timestamp | quote_(?:ident|literal|nullable)
    | (?:plain|phrase|websearch_)to_tsquery | ts_(?:rank|rank_cd|headline) | setweight
    | uuid(?:_generate_v\d|_short|_to_bin|v\d)? | bin_to_uuid | gen_random_uuid | sha\d*
    | crc32 | now | age | timezone | isfinite | nextval | currval | setval | lastval | row
    | row_to_json | current_(?:setting|schemas?|database) | hashtext(?:extended)? | digest
    | btrim | cardinality | (?:octet|bit|char)_length | num_(?:non)?nulls
    | (?:int[48]|num|ts|tstz|date)range | isempty | convert_(?:from|to)
    | string_to_(?:array|table) | generate_subscripts | every | mode | gcd | lcm | div | scale
    | trunc | format | host | unaccent | similarity | point | version | date_part | sysdate
    | curdate | curtime | adddate | subdate | addtime | subtime | timediff | makedate | field
    | maketime | weekday | yearweek | dayname | time_to_sec | sec_to_time | time_format
    | from_days | period_(?:add|diff) | find_in_set | last_insert_id | row_count | found_rows
    | sleep | mid | conv | strcmp | std | values | sys_guid | sys_context
    | numto[dy][sm]interval | ora_hash | standard_hash | from_tz | rawtohex | hextoraw | lnnvl
    | ratio_to_report | nls_\w+ | sys_extract_utc""",
    re.VERBOSE,
)
"""Those that sqlglot does not know, in the dialects whose functions can write."""
GENERATORS = re.compile(
    r"range|numbers(?:_mt)?|zeros|generate_?\w+|unnest|(?:pos)?explode\w*|inline|stack|sequence"
    r"|values|jsonb?_\w+|regexp_\w+|string_(?:split|to_table)|open_?json|xml_?table"
    r"|pg_\w+|pragma_\w+|duckdb_\w+"
)
LOOKUPS = re.compile(r"dict(?:get|has|isin)\w*|joinget\w*")
FILE_READERS = re.compile(r"read_\w+|parquet_scan|delta_scan|iceberg_scan|file|s3|url|gcs|hdfs")
FILE_ENDING = re.compile(
    r".*\.(?:parquet|csv|tsv|jsonl?|ndjson|xlsx)(?:\.gz|\.zst)?", re.IGNORECASE
)
FILE_FORMATS = ("parquet", "csv", "json", "orc", "avro", "text", "delta")


def function_name(call: exp.Expr) -> str:
    is_typed = isinstance(call, exp.Func) and not isinstance(
        call, exp.Anonymous | exp.AnonymousAggFunc
    )
    return (call.sql_name() if is_typed and isinstance(call, exp.Func) else call.name).lower()


def check_call(call: exp.Func, session: Session, schema: str = "") -> bool:
    """Notes a function that may be a user's own, and returns whether it is one."""
    name, known = function_name(call), session.known.writing_functions
    is_qualified = schema.lower() not in ("", "pg_catalog", "sys")
    if name == "set_config" and not is_qualified and follow_setting(call, session):
        return False
    if known is not None and name.upper() in known:
        may_write = True
    elif name in session.functions or LOOKUPS.fullmatch(name):
        may_write = session.dialect.functions_write
    elif is_qualified or (isinstance(call, exp.Anonymous) and not BUILT_IN.fullmatch(name)):
        may_write = known is None and session.dialect.functions_write
        if not may_write and not (is_qualified and session.dialect.functions_read):
            return False
    else:
        return False
    session.doubt(
        f"a call of {name}(), which may {'write' if may_write else 'read'} any table",
        may_write=may_write,
    )
    return True


def follow_setting(call: exp.Func, session: Session) -> bool:
    """Whether it can be told what Postgres's `set_config` does to names."""
    key, value = call.expressions[:2]
    if key.is_string and key.name.lower() == "search_path" and value.is_string:
        schemas = session.namespace.schema_list(value.name)
        session.namespace = replace(session.namespace, schemas=schemas)
        return True
    return bool(key.is_string and key.name.lower() != "search_path")


def file_rows(*paths: str) -> Rows:
    files: list[Dataset] = [located("file", path) for path in paths]
    return Rows((), tuple(files), frozenset(files))


def paths_of(call: exp.Func) -> list[str] | None:
    """The files that it reads or writes, if it names them."""
    first = (
        call.args.get("this")
        if isinstance(call, exp.ReadCSV)
        else next(iter(call.expressions), None)
    )
    paths = first.expressions if isinstance(first, exp.Array) else [first]
    if FILE_READERS.fullmatch(function_name(call)) and all(
        each and each.is_string for each in paths
    ):
        return [each.name for each in paths if each]
    return None


def rows_of_call(call: exp.Func, session: Session, schema: str) -> Rows | None:
    """None for one whose rows are made from its arguments alone."""
    name = function_name(call)
    if check_call(call, session, schema):
        return UNKNOWN_ROWS
    if paths := paths_of(call):
        return file_rows(*paths)
    if isinstance(call, exp.UDTF | exp.GenerateSeries) or GENERATORS.fullmatch(name):
        return None
    session.doubt(f"a call of {name}(), which may read any table", may_write=False)
    return UNKNOWN_ROWS
