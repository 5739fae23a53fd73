"""How Postgres tells of its tables, also of those that the user may not read."""

from headrace_executor.databases.generic.catalog import Catalog

NAMED = """(SELECT c.oid, nspname, relname, relispartition
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'f'))"""
THE_TABLE = "to_regclass(format('%I.%I', {schema}, {table}))"
THESE = "nspname IN ({schemas}) AND relname IN ({tables})"

CATALOG = Catalog(
    tables="""
        SELECT nspname, relname, CASE
            WHEN relispartition THEN 'partition'
            WHEN relkind = 'v' THEN 'view'
            WHEN relkind = 'm' THEN 'materialized view'
            WHEN relkind = 'f' THEN 'foreign table'
            WHEN EXISTS (
                SELECT FROM pg_depend WHERE deptype = 'e' AND (classid, objid)
                IN (('pg_class'::regclass, c.oid), ('pg_namespace'::regclass, n.oid))
            ) THEN 'table of an extension'
            ELSE 'table' END
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'
    """,
    hides_tables=False,
    search_path="SELECT unnest(current_schemas(false))",
    columns=f"""
        SELECT nspname, relname, attname, format_type(atttypid, atttypmod)
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
        WHERE {THESE} AND relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY attnum
    """,
    # With no search path, for this one statement, each name is written with its schema.
    views=f"""
        SELECT nspname, relname, concat(
            CASE relkind WHEN 'm' THEN 'CREATE MATERIALIZED VIEW x AS ' END, pg_get_viewdef(c.oid))
        FROM set_config('search_path', '', true) no_path, pg_class c
        JOIN pg_namespace n ON n.oid = relnamespace WHERE {THESE} AND relkind IN ('v', 'm')
    """,
    # A trigger that only sets a column or raises an error writes nothing else.
    side_effects=f"""
        SELECT nspname, relname, effect.*
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, LATERAL (
            WITH RECURSIVE above (parent) AS (
                SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid
                UNION SELECT inhparent FROM above JOIN pg_inherits ON inhrelid = parent
            ), verbs (verb, flag, code) AS (
                VALUES ('INSERT', 4, '3'), ('DELETE', 8, '4'), ('UPDATE', 16, '2'),
                    ('TRUNCATE', 32, '')
            )
            SELECT 'PARENT', p.nspname::text, p.relname::text
            FROM above JOIN {NAMED} p ON p.oid = parent
            UNION SELECT verb, 'trigger', tgname
            FROM pg_trigger JOIN verbs ON (tgtype & flag) > 0
            JOIN pg_proc f ON f.oid = tgfoid JOIN pg_language l ON l.oid = prolang
            WHERE tgrelid = c.oid AND tgenabled IN ('O', 'A') AND lanname <> 'internal'
            AND (lanname <> 'plpgsql' OR prosrc
                ~* '[[:<:]](insert|update|delete|merge|truncate|execute|perform|call)[[:space:]]')
            UNION SELECT verb, 'rule', rulename
            FROM pg_rewrite JOIN verbs ON ev_type::text = code WHERE ev_class = c.oid
            UNION SELECT verb, 'foreign key', conname FROM pg_constraint, verbs
            WHERE confrelid = c.oid AND CASE verb
                WHEN 'DELETE' THEN confdeltype WHEN 'UPDATE' THEN confupdtype END IN ('c', 'n', 'd')
        ) effect (verb, kind, name) WHERE {THESE} ORDER BY 3, 4, 5
    """,
    primary_key=f"""
        SELECT attname FROM pg_constraint JOIN pg_attribute
        ON attrelid = conrelid AND attnum = ANY(conkey)
        WHERE contype = 'p' AND conrelid = {THE_TABLE} ORDER BY array_position(conkey, attnum)
    """,
    parts=f"""
        WITH RECURSIVE below (top, part) AS (
            SELECT inhparent, inhrelid FROM pg_inherits
            UNION SELECT top, inhrelid FROM below JOIN pg_inherits ON inhparent = part
        )
        SELECT t.nspname, t.relname, p.nspname, p.relname,
            CASE WHEN p.relispartition THEN 'partition' ELSE 'heir' END
        FROM below JOIN {NAMED} t ON t.oid = top JOIN {NAMED} p ON p.oid = part
    """,
    heirs=f"""
        WITH RECURSIVE below (part) AS (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = {THE_TABLE}
            UNION SELECT inhrelid FROM below JOIN pg_inherits ON inhparent = part
        )
        SELECT nspname, relname FROM below JOIN {NAMED} p ON oid = part WHERE NOT relispartition
    """,
    foreign_keys=f"""
        SELECT t.nspname, t.relname, r.nspname, r.relname FROM pg_constraint
        JOIN {NAMED} t ON t.oid = conrelid JOIN {NAMED} r ON r.oid = confrelid
    """,
    # Not the cluster's identifier, which a server that was restored from its backup has too.
    place="SELECT extract(epoch FROM pg_postmaster_start_time()), current_database()",
)
