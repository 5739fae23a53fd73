"""Works out which database each connection reaches, so that its tables follow it when it moves."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import BigInteger, bindparam, delete, select, update
from sqlalchemy.dialects.postgresql import insert

from headrace.definitions.fields import Language
from headrace.definitions.jobs.load import is_hive
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.workspace import Workspace
from headrace.runs.watermarks import digest
from headrace.sql_lineage.namespace import namespace_of, spark_namespace
from headrace.sqltext.database_identity import identity_of
from headrace.sqltext.dialects import dialect_of
from headrace.store.crypto.secrets import read_secrets
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Query, Row, given, storable
from headrace.store.table_lookup import aliases_of
from headrace.store.tables import (
    check_results,
    database_aliases,
    databases,
    datasets,
    table_updates,
)
from headrace.store.version_cache import DEFAULT_SETTINGS
from headrace.templates.analysis.scope_needs import needs
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Layers, Scope
from headrace_api.definition_store.store import SETTINGS, DefinitionStore

ANY_TIME = datetime(1971, 7, 17, 12, tzinfo=UTC)
HISTORY = (table_updates, check_results)
"""The store's tables whose `table_id` follows a table into another database."""

_workspace = given("workspace", databases.c.workspace_id)
_old, _new = bindparam("old", type_=BigInteger), bindparam("new", type_=BigInteger)
_identity = given("digest", databases.c.identity)
DATABASES = Query(select(databases).where(databases.c.workspace_id == _workspace))
ADD = Query(
    insert(databases).values(workspace_id=_workspace, identity=_identity).returning(databases.c.id)
)
MOVE = Query(update(databases).where(databases.c.id == _old).values(identity=_identity))
_in_old = (datasets.c.workspace_id == _workspace, datasets.c.database_id == _old)
_moved = {"id": datasets.c.id.bitwise_xor(_old).bitwise_xor(_new), "database_id": _new}
_copies = select(*(_moved.get(each.name, each) for each in datasets.c)).where(*_in_old)
MERGE = [
    *(
        Query(
            update(each)
            .where(each.c.table_id == datasets.c.id, *_in_old)
            .values(table_id=_moved["id"])
        )
        for each in HISTORY
    ),
    Query(insert(datasets).from_select(list(datasets.c), _copies).on_conflict_do_nothing()),
    Query(delete(datasets).where(*_in_old)),
    Query(
        update(database_aliases)
        .where(database_aliases.c.database_id == _old)
        .values(database_id=_new)
    ),
    Query(delete(databases).where(databases.c.id == _old)),
]
_alias = insert(database_aliases).values(
    {each: given(each.name, each) for each in database_aliases.c}
)
SET_ALIAS = Query(
    _alias.on_conflict_do_update(
        constraint=database_aliases.primary_key,
        set_={each.name: each for each in _alias.excluded if not each.primary_key},
    )
)


class Moves(NamedTuple):
    moved: set[str]
    """The connections whose tables have other keys now."""
    has_changed: bool
    """A name may mean another table, or be shown with another connection."""


async def rendered(
    store: DefinitionStore, vault: Vault, connections: Iterable[Connection], settings: Workspace
) -> dict[str, Connection]:
    """With the values of the keys that say where each leads. One that has none is left out."""
    connections, layers = list(connections), Layers(workspace=settings.params)
    templates = [(each.url, Language.URL) for each in connections]
    for each in connections:
        templates += ((text, Language.TEXT) for text in (each.user or "", *each.options.values()))
    wanted = needs(templates, layers, settings.variable_format)
    renderer = Renderer(
        Scope(
            workspace_id=str(store.workspace),
            workflow="",
            workflow_id="",
            plan_time=ANY_TIME,
            timezone=settings.timezone,
            variable_format=settings.variable_format,
            params=layers,
            secrets=await read_secrets(store.db, vault, store.workspace, wanted.secrets),
        )
    )
    found = {}
    for each in connections:
        place = each.model_dump(include={"kind", "name", "url", "user", "options", "driver"})
        with suppress(TemplateError):
            found[each.name] = renderer.fields(Connection.model_construct(**place))
    return found


async def update_aliases(store: DefinitionStore, vault: Vault) -> Moves:
    db, workspace = store.db, store.workspace
    stored = await store.cache.newest(db, workspace, Connection, await store.names("Connection"))
    settings = await store.cache.newest(db, workspace, Workspace, [SETTINGS[1]])
    live = await rendered(
        store, vault, stored.values(), settings.get(SETTINGS[1], DEFAULT_SETTINGS)
    )
    before = await aliases_of(db, workspace)
    known = {row["id"]: row["identity"] for row in await DATABASES.all(db, workspace=workspace)}
    identities = {"": ""}
    for name in stored:
        if name not in live and name in before:
            identities[name] = known[before[name]["database_id"]]
        else:
            identity = name in live and identity_of(live[name].url, live[name].options)
            identities[name] = digest(identity or name)
    ids = await place_databases(store, identities, before, known)
    merged = await aliases_of(db, workspace)
    moves = Moves(set(), has_changed=False)
    for name in {*identities, *before}:
        old = before.get(name)
        new = dict(merged.get(name) or {"workspace_id": workspace, "connection": name})
        if name in live or not old:
            new |= naming_of(live.get(name) or stored.get(name), old, is_rendered=name in live)
        new |= {"is_live": name in identities}
        if name in identities:
            new["database_id"] = ids[identities[name]]
        if old and new == dict(old):
            continue
        await SET_ALIAS.run(db, **new)
        if old and old["database_id"] != new["database_id"]:
            moves.moved.add(name)
        if old and new | {"login": old["login"]} != dict(old):
            moves = moves._replace(has_changed=True)
    return moves


async def place_databases(
    store: DefinitionStore,
    identities: dict[str, str],
    before: dict[str, Row],
    known: dict[int, str],
) -> dict[str, int]:
    """Each identity's database. One that all its connections have left goes where they went."""
    ids = {identity: id_ for id_, identity in known.items()}
    left = {ids[identity] for identity in ids.keys() - set(identities.values())}
    for name in sorted(identities, key=lambda name: (name not in before, name)):
        identity, former = identities[name], before[name]["database_id"] if name in before else 0
        if former in left and identity in ids:
            for query in MERGE:
                await query.run(store.db, workspace=store.workspace, old=former, new=ids[identity])
        elif former in left:
            await MOVE.run(store.db, old=former, digest=identity)
            ids[identity] = former
        elif identity not in ids:
            ids[identity] = await ADD.value(store.db, workspace=store.workspace, digest=identity)
        left.discard(former)
    return ids


def naming_of(
    connection: Connection | None, old: Row | None, *, is_rendered: bool
) -> dict[str, object]:
    """The columns of an alias that say what a table's name means."""
    dialect = dialect_of(connection.url) if connection else None
    database, schemas, login = "", list[str | None](), ""
    if connection and is_hive(connection.url):
        hive = spark_namespace(connection.name)
        dialect, database, schemas = hive.dialect, hive.database, [*hive.schemas]
    elif connection and dialect and is_rendered:
        namespace = namespace_of(connection.url, connection.user, connection.options)
        database, schemas = namespace.database, [storable(each) for each in namespace.schemas]
        login = digest([schemas, connection.user])
    return {
        "dialect": dialect and dialect.name,
        "own_database": storable(database),
        "schemas": schemas,
        "found_schemas": old["found_schemas"] if old and old["login"] == login else None,
        "login": login,
    }
