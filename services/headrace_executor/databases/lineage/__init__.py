"""The exact lineage of SQL on a database: the parser's findings, completed by its catalog."""
