"""Finds what a source lacks for replication, and words the commands that mend it."""

from collections.abc import Iterator
from typing import Any

from headrace_executor.databases.postgres.session import PostgresSession
from headrace_executor.errors import JobError
from headrace_executor.replication.log.shapes import Shape
from headrace_executor.replication.source.stream import replication_session
from headrace_executor.runtime.context import Context

OLDEST = 14
SERVER = """
    SELECT quote_ident(current_user) AS me, quote_ident(current_database()) AS database,
        pg_is_in_recovery() AS is_standby, current_setting('wal_level') AS wal_level,
        current_setting('synchronous_standby_names') LIKE '%*%' AS waits_for_any,
        (SELECT rolsuper OR rolreplication FROM pg_roles WHERE rolname = current_user)
            AS may_replicate,
        (SELECT pg_has_role(oid, 'MEMBER') FROM pg_roles WHERE rolname = 'rds_replication')
            AS may_on_rds,
        current_setting('max_replication_slots')::int AS slots,
        (SELECT count(*) FROM pg_replication_slots WHERE slot_name <> $1) AS other_slots,
        current_setting('max_wal_senders')::int AS senders,
        (SELECT count(*) FROM pg_stat_replication WHERE pid NOT IN (
            SELECT active_pid FROM pg_replication_slots WHERE slot_name = $1 AND active
        )) AS other_senders,
        has_database_privilege(current_database(), 'CREATE') AS may_create,
        (SELECT pg_has_role(pubowner, 'USAGE') FROM pg_publication WHERE pubname = $1)
            AS owns_publication
"""
TABLES = """
    SELECT format('%I.%I', nspname, relname) AS name, quote_ident(nspname) AS schema,
        relowner::regrole::text AS owner, pg_has_role(relowner, 'USAGE') AS is_owner,
        (SELECT rolsuper FROM pg_roles WHERE oid = relowner) AS is_superusers,
        has_schema_privilege(n.oid, 'USAGE') AS may_enter,
        has_table_privilege(c.oid, 'SELECT') AS may_read, row_security_active(c.oid) AS is_filtered
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE c.oid = ANY($1::oid[]) ORDER BY 1
"""
RESTART = "and then restart the server"


async def check_server(context: Context, session: PostgresSession) -> None:
    """What no command mends."""
    name = f'"{session.address.connection}"'
    if (version := session.link.get_server_version().major) < OLDEST:
        raise JobError(f"{name} is Postgres {version}, and replication needs {OLDEST} or later")
    [(pid, is_standby)] = await session.rows_of("SELECT pg_backend_pid(), pg_is_in_recovery()")
    if is_standby == "t":
        raise JobError(f"{name} is a standby, which cannot publish. Connect to its primary")
    if pid != str(session.link.get_server_pid()):
        try:
            async with replication_session(context, session.address):
                pass
        except JobError as error:
            raise JobError(
                f"{name} leads to a pooler such as PgBouncer, which cannot stream the log. Give "
                f"the connection the host and port of Postgres itself ({error})"
            ) from None


async def lacks(
    session: PostgresSession, slot: str, shapes: list[Shape], publishing: list[str]
) -> list[str]:
    """Each is a comment and its commands. `publishing` has the statements that are to be run."""
    with session.translating():
        [server] = await session.link.fetch(SERVER, slot)
        tables = await session.link.fetch(TABLES, [shape.oid for shape in shapes])
    unpublished = {shape.name for shape in shapes if not shape.membership}
    found = [*server_lacks(server), *reading_lacks(server["me"], tables)]
    if publishing:
        foreign = [t for t in tables if t["name"] in unpublished and not t["is_owner"]]
        found += publishing_lacks(server, slot, foreign, publishing)
    return found


def server_lacks(server: Any) -> Iterator[str]:
    me, on_rds = server["me"], server["may_on_rds"] is not None
    if server["wal_level"] != "logical":
        yield (
            f"-- wal_level is {server['wal_level']}. Run this, {RESTART}\n"
            "ALTER SYSTEM SET wal_level = logical;"
            + "\n-- On RDS, set rds.logical_replication to 1 instead"
            * on_rds
        )
    if not (server["may_replicate"] or server["may_on_rds"]):
        grant = f"GRANT rds_replication TO {me};" if on_rds else f"ALTER ROLE {me} REPLICATION;"
        yield f"-- {me} may not read the log\n{grant}"
    for kind, setting in (("slots", "max_replication_slots"), ("senders", "max_wal_senders")):
        if server[f"other_{kind}"] >= server[kind]:
            yield (
                f"-- All {server[kind]} replication {kind} are in use. Run this, {RESTART}\n"
                f"ALTER SYSTEM SET {setting} = {server[kind] + 10};"
            )
    if server["waits_for_any"]:
        yield (
            "-- synchronous_standby_names has *, so commits could wait for this job. Name the "
            "standbys\nALTER SYSTEM SET synchronous_standby_names = 'standby_name';\n"
            "SELECT pg_reload_conf();"
        )


def reading_lacks(me: str, tables: list[Any]) -> Iterator[str]:
    if schemas := sorted({table["schema"] for table in tables if not table["may_enter"]}):
        yield f"-- {me} may not use a schema\nGRANT USAGE ON SCHEMA {', '.join(schemas)} TO {me};"
    if names := [table["name"] for table in tables if not table["may_read"]]:
        yield f"-- {me} may not read a table\nGRANT SELECT ON {', '.join(names)} TO {me};"
    if names := [table["name"] for table in tables if table["is_filtered"]]:
        yield f"-- A policy hides rows of {names[0]} from the copy\nALTER ROLE {me} BYPASSRLS;"


def publishing_lacks(
    server: Any, slot: str, foreign: list[Any], publishing: list[str]
) -> list[str]:
    """`foreign` has the tables that are to be published and are another role's."""
    me, grants = server["me"], []
    if server["owns_publication"] is not True and not server["may_create"]:
        grants.append(f"GRANT CREATE ON DATABASE {server['database']} TO {me};")
    if server["owns_publication"] is False:
        grants.append(f"ALTER PUBLICATION {slot} OWNER TO {me};")
    if owners := sorted({table["owner"] for table in foreign}):
        grants.append(f"GRANT {', '.join(owners)} TO {me};")
    if not grants:
        return []
    lines = [f"-- {me} may not publish the tables", *(f"{each};" for each in publishing)]
    # A member of a superuser's role can become that superuser.
    if not any(table["is_superusers"] for table in foreign):
        lines.append(f"-- or give it an owner's rights, so that it can do that: {' '.join(grants)}")
    return ["\n".join(lines)]
