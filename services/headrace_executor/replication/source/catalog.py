"""Reads the shapes of the source's tables. It takes no lock, so DDL never holds it up."""

from collections.abc import Iterable

from headrace_executor.databases.postgres.session import PostgresSession
from headrace_executor.replication.log.relations import Snapshot
from headrace_executor.replication.log.shapes import Shape, why_unfit

PART = """
    SELECT json_build_object(
        'name', format('%I.%I', nspname, relname), 'kind', relkind,
        'is_logged', relpersistence = 'p', 'is_heir', c.oid <> root AND NOT relispartition,
        'file', relfilenode::bigint, 'attachment', attachment,
        'column_versions', md5(coalesce(string_agg(a.xmin::text, ' ' ORDER BY a.attnum), '')),
        'order', coalesce(json_agg(a.attname ORDER BY a.attnum)
            FILTER (WHERE a.attgenerated = ''), '[]'),
        'defaulted', coalesce(json_agg(a.attname ORDER BY a.attnum)
            FILTER (WHERE a.atthasmissing), '[]'),
        'identity', coalesce(json_agg(a.attname ORDER BY a.attnum)
            FILTER (WHERE relreplident = 'f' OR a.attnum = ANY(identity.numbers)), '[]')
    )
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    LEFT JOIN LATERAL (
        SELECT (indkey::int2[])[0:indnkeyatts - 1] FROM pg_index
        WHERE indrelid = c.oid AND indimmediate AND indisvalid
        AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END
    ) identity (numbers) ON true
    WHERE c.oid = part GROUP BY c.oid, n.oid
"""
LABELS = """
    WITH RECURSIVE within (type) AS (
        SELECT a.atttypid
        UNION
        SELECT next.type FROM within JOIN pg_type t ON t.oid = within.type, LATERAL (
            VALUES (typelem), (typbasetype)
            UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0
        ) next (type) WHERE next.type >= 16384
    )
    SELECT array_agg(label ORDER BY label) FROM within JOIN pg_type t ON t.oid = type, LATERAL (
        SELECT e.oid || ' ' || enumlabel FROM pg_enum e WHERE enumtypid = t.oid
        UNION ALL
        SELECT string_agg(attnum::text, ' ' ORDER BY attnum) FROM pg_attribute
        WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped HAVING count(*) > 0
    ) labels (label)
"""
SHAPES = f"""
    WITH RECURSIVE tree (root, part, attachment) AS (
        SELECT oid, oid, '' FROM unnest($1::oid[]) oid
        UNION ALL
        SELECT root, inhrelid, i.xmin::text FROM tree JOIN pg_inherits i ON inhparent = part
    ), parts AS (
        SELECT root, json_object_agg(part, ({PART}) ORDER BY part) AS parts FROM tree GROUP BY root
    )
    SELECT root, json_build_object(
        'oid', root::bigint, 'name', format('%I.%I', nspname, relname), 'last_number', relnatts,
        'columns', coalesce((
            SELECT json_agg(json_build_object(
                'number', attnum, 'name', attname, 'type', atttypid::bigint, 'modifier', atttypmod,
                'is_generated', attgenerated <> '',
                'formula', coalesce(CASE WHEN attgenerated <> '' THEN (
                    SELECT oid::bigint FROM pg_attrdef WHERE (adrelid, adnum) = (root, attnum)
                ) END, 0),
                'labels', coalesce(CASE WHEN atttypid >= 16384 THEN ({LABELS}) END, '{{}}')
            ) ORDER BY attnum)
            FROM pg_attribute a WHERE attrelid = root AND attnum > 0 AND NOT attisdropped
        ), '[]'),
        'key', ARRAY(
            SELECT attname FROM pg_attribute WHERE attrelid = root AND attnum = ANY(key.numbers)
            ORDER BY array_position(key.numbers, attnum)
        ),
        'is_deferrable', coalesce(key.is_deferrable, false),
        'membership', coalesce((
            SELECT r.oid::bigint FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
            WHERE prrelid = root AND pubname = $2
            AND pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT pubviaroot
            AND coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NULL
        ), 0),
        'parts', parts
    )::text
    FROM parts JOIN pg_class c ON c.oid = root JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN LATERAL (
        SELECT (indkey::int2[])[0:indnkeyatts - 1], NOT indimmediate FROM pg_index
        WHERE indrelid = root AND indisvalid AND (indisprimary OR indisreplident AND relkind = 'r')
        ORDER BY indisreplident AND relkind = 'r' DESC LIMIT 1
    ) key (numbers, is_deferrable) ON true
"""


async def shape_texts(
    session: PostgresSession, oids: list[int], publication: str
) -> dict[int, str]:
    """As JSON, which is the same as long as the shape is."""
    with session.translating():
        return {row[0]: row[1] for row in await session.link.fetch(SHAPES, oids, publication)}


def shapes_in(texts: dict[int, str]) -> list[Shape]:
    return sorted(map(Shape.model_validate_json, texts.values()), key=lambda shape: shape.name)


def unfit_among(session: PostgresSession, shapes: Iterable[Shape]) -> dict[str, str]:
    """Those that must not be published, each with the reason."""
    version = session.link.get_server_version().major
    return {shape.name: why for shape in shapes if (why := why_unfit(shape, version))}


async def snapshot_of(session: PostgresSession) -> Snapshot:
    with session.translating():
        return Snapshot.parse(await session.link.fetchval("SELECT pg_current_snapshot()::text"))
