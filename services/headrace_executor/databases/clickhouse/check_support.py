"""In ClickHouse, a materialized view carries each insert on into another table."""

from headrace_executor.databases.generic.check_support import CheckSupport

LINKS = """
    SELECT 'view', database, name, as_select FROM system.tables
    WHERE engine = 'View' AND lower(database) IN ({schemas})
    UNION ALL
    SELECT 'trigger', t.database, t.name, concat(
        'INSERT INTO `', v.database, '`.`', v.name, '`; INSERT INTO ',
        extract(v.create_table_query, '^CREATE MATERIALIZED VIEW \\\\S+ TO (\\\\S+)')
    )
    FROM system.tables AS t, system.tables AS v
    WHERE lower(t.database) IN ({schemas}) AND v.engine = 'MaterializedView'
    AND has(arrayZip(t.dependencies_database, t.dependencies_table), (v.database, v.name))
"""


class ClickhouseCheckSupport(CheckSupport):
    links = LINKS
    has_limit = True
    has_correlated_queries = False
