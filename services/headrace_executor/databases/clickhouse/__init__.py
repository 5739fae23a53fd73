"""ClickHouse, through clickhouse-connect."""
