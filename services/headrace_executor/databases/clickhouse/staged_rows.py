"""The SQL that takes a load's rows in as text, and converts them into the stage."""

from headrace_executor.databases.clickhouse import tables, upserts
from headrace_executor.databases.clickhouse.conversions import declaration
from headrace_executor.databases.clickhouse.staging import Staging
from headrace_executor.databases.generic.session import Session
from headrace_executor.rows.columns import Column
from headrace_executor.rows.source import MisfitError, Pair
from headrace_executor.rows.target import Feed

INSERT_BYTES = 4 * 1024 * 1024
TRACEABLE = {"assign_part_uuids": 1, "max_bytes_to_merge_at_max_space_in_pool": 0}
"""The staged parts get ids, and keep them, since they are not merged."""
EXACTLY = "precise_float_parsing = 1, short_circuit_function_evaluation = 'force_enable'"
EVERY_ROW = "optimize_on_insert = 0, insert_deduplicate = 0, max_partitions_per_insert_block = 0"


async def create_stage(
    session: Session, stage: str, offered: list[Column], keys: list[str], *, is_upsert: bool
) -> None:
    """For a table that does not exist yet."""
    quote = session.dialect.quote_name
    columns = ", ".join(
        f"{quote(c.name)} {declaration(c.type, is_key=c.name in keys)}" for c in offered
    )
    order = ", ".join(map(quote, keys))
    order = order if len(keys) == 1 else f"({order})"
    engine = upserts.ENGINE if is_upsert else "MergeTree"
    await session.execute(f"CREATE TABLE {stage} ({columns}) ENGINE = {engine} ORDER BY {order}")


async def make_traceable(session: Session, stage: str) -> None:
    settings = ", ".join(f"{name} = {value}" for name, value in TRACEABLE.items())
    await session.execute(f"ALTER TABLE {stage} MODIFY SETTING {settings}")


async def create_text(session: Session, staging: Staging, width: int) -> None:
    cells = ", ".join(f"c{n} Nullable(String)" for n in range(width))
    await session.execute(f"CREATE TABLE {staging.text} ({cells}) ENGINE = Log")


async def write_text(session: Session, staging: Staging, feed: Feed) -> None:
    start = f"INSERT INTO {staging.text} SETTINGS async_insert = 0, "
    start += "input_format_tsv_detect_header = 0, input_format_tsv_empty_as_default = 0, "
    start += "input_format_tsv_skip_trailing_empty_lines = 0 FORMAT TabSeparated\n"
    held = bytearray()

    async def flush() -> None:
        await session.execute(start + held.decode())
        feed.written(held.count(b"\n"))
        held.clear()

    async for batch in feed.batches:
        held.extend(batch)
        if len(held) >= INSERT_BYTES:
            await flush()
    if held:
        await flush()


async def refuse_misfits(
    session: Session, staging: Staging, by_cell: list[list[tuple[str, str]]]
) -> None:
    tests = [(cell, *test) for cell, each in enumerate(by_cell) for test in each]
    if not tests:
        return
    first = ", ".join(f"{test}, {index}" for index, (_, test, _) in enumerate(tests))
    cells = ", ".join(f"c{cell}" for cell, *_ in tests)
    for row, index, value in await session.rows_of(
        f"SELECT n, multiIf({first}, -1) AS failed, [{cells}][failed + 1] "
        f"FROM (SELECT rowNumberInAllBlocks() AS n, * FROM {staging.text}) "
        f"WHERE failed >= 0 LIMIT 1 SETTINGS {EXACTLY}, max_threads = 1"
    ):
        cell, _, why = tests[int(index or 0)]
        raise MisfitError(why, value, cell, int(row or 0))


async def convert(
    session: Session,
    staging: Staging,
    pairs: list[Pair],
    values: list[str],
    upsert: upserts.Upsert | None,
    *,
    table: str | None,
    condition: str | None,
) -> None:
    """Fills the stage. `values` has each pair's SQL, and `table` is None if it is to be made."""
    quote = session.dialect.quote_name
    stage, loaded = staging.stage, [quote(p.target.name) for p in pairs]
    # In two steps, since a column may have the name of a cell.
    inner = ", ".join(f"{value} AS v{n}" for n, value in enumerate(values))
    outer = ", ".join(f"s.v{n} AS {name}" for n, name in enumerate(loaded))
    new = f"SELECT {outer} FROM (SELECT {inner} FROM {staging.text}) AS s "
    new += f"SETTINGS {EXACTLY}"
    inserts = [f"INSERT INTO {stage} ({', '.join(loaded)}) SELECT * FROM ({new})"]
    if upsert:
        await upsert.refuse_bad_keys(new)
        stored = await tables.columns_of(session, table) if table else []
        names = (quote(column.name) for column in stored if not column.generated)
        if (others := [name for name in names if name not in loaded]) and not condition:
            inserts = upsert.inserts(stage, new, loaded, others)
    for insert in inserts:
        await session.execute(f"{insert} SETTINGS {EXACTLY}, {EVERY_ROW}")


async def after_commit(
    session: Session,
    stage: str,
    table: str | None = None,
    condition: str | None = None,
    upsert_keys: list[str] | None = None,
) -> str:
    """A query for the staged rows, and those of `table` that stay."""
    quote, text = session.dialect.quote_name, session.dialect.quote_text
    described = [row[:3] for row in await session.rows_of(f"DESCRIBE {stage}")]
    types_of = {str(name): str(of) for name, of, filled in described if filled != "EPHEMERAL"}
    new = f"SELECT {', '.join(map(quote, types_of))} FROM {stage}"
    if table is None:
        return f"({new})"
    has = {name for name, *_ in await session.rows_of(f"DESCRIBE {table}")}
    old = ", ".join(
        quote(name) if name in has else f"defaultValueOfTypeName({text(of)})"
        for name, of in types_of.items()
    )
    stays = f"NOT ifNull(({condition or 0}\n), 0)"
    if upsert_keys is not None:
        keys = ", ".join(map(quote, upsert_keys))
        stays += f" AND ({keys}) NOT IN (SELECT {keys} FROM {stage})"
    final = " FINAL" * (upsert_keys is not None)
    return f"({new} UNION ALL SELECT {old} FROM {table}{final} WHERE {stays})"
