# Uploaded files and databases in files, so that there is nothing to set up.
# An s3:// or sftp:// path works the same way, and so does any other database's URL.
kind: Connection
name: depot
url: duckdb:///tmp/headrace-depot.duckdb
---
kind: Connection
name: archive
url: sqlite:///tmp/headrace-archive.sqlite
---
kind: Workflow
name: load-deliveries
description: Loads each new file once, and then exports a summary and copies every table
max_active_runs: 1
events:
  - file: deliveries/*.csv
jobs:
  - name: load
    type: sync
    source: {file: "deliveries/*.csv", once: true, file_column: source_file}
    target: {connection: depot, table: deliveries, create: true}
  - name: export
    type: sync
    after: [load]
    source:
      connection: depot
      sql: select item, sum(boxes) as boxes from deliveries group by item
    target: {file: exports/stock.parquet}
    mode: overwrite
  - name: archive
    type: sync
    after: [export]
    source: {connection: depot, tables: ["main.*"]}
    target: {connection: archive, create: true}
