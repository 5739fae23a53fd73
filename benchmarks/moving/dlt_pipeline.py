"""One load by dlt, in the peers' own Python: `dlt_pipeline.py SOURCE TARGET`.

It takes the ways that dlt has for speed: Arrow tables from end to end, so that no row is
normalised; ConnectorX to read Postgres; DuckDB to read CSV; and ADBC's binary COPY to load.
"""

import sys
from pathlib import Path

import dlt

CHUNK = 100_000


def resource_of(source: str) -> object:
    if source.startswith("postgres"):
        from dlt.sources.sql_database import sql_table

        table = sql_table(
            source.replace("postgresql://", "postgresql+psycopg2://"),
            table="orders",
            backend="connectorx",
            chunk_size=CHUNK,
            reflection_level="full_with_precision",
            backend_kwargs={"conn": source, "return_type": "arrow_stream"},
        )
        # An empty last batch could start a file of its own, which dlt then fails to load.
        return table.add_filter(lambda rows: rows.num_rows > 0)
    from dlt.sources.filesystem import filesystem, read_csv_duckdb, read_parquet

    path = Path(source)
    files = filesystem(str(path.parent), file_glob=path.name)
    if path.suffix == ".parquet":
        return files | read_parquet(chunksize=CHUNK, use_pyarrow=True)
    return files | read_csv_duckdb(chunk_size=CHUNK, use_pyarrow=True)


def main(source: str, target: str) -> None:
    places = dlt.destinations
    place = places.postgres(target) if target.startswith("postgres") else places.filesystem(target)
    pipeline = dlt.pipeline("bench", destination=place, dataset_name="dlt")
    pipeline.run(resource_of(source), table_name="orders", loader_file_format="parquet")


if __name__ == "__main__":
    main(*sys.argv[1:])
