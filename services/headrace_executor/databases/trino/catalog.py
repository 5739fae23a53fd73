"""How Trino tells of the tables in the connection's catalog."""

from headrace_executor.databases.generic.catalog import Catalog

CATALOG = Catalog(primary_key="")
