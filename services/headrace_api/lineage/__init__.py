"""Users' tables over HTTP: the list, one table, its updates, and the lineage graph."""
