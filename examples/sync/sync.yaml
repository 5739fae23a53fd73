# Two databases in files, so that there is nothing to set up. Any other URL works the same way.
kind: Connection
name: shop
url: sqlite:///tmp/headrace-shop.sqlite
---
kind: Connection
name: reports
url: duckdb:///tmp/headrace-reports.duckdb
---
kind: Workflow
name: sync-orders
description: Each run sells three more things, and copies what is new
jobs:
  - name: sell
    type: sql
    connection: shop
    sql: |
      create table if not exists orders (id integer primary key, item text, price decimal(8, 2));
      insert into orders (item, price) values ('tea', 3.50), ('cake', 4.25), ('soup', 6);
  - name: copy
    type: sync
    after: [sell]
    source: {connection: shop, table: orders}
    target: {connection: reports, table: sales, create: true}
    columns: [id, {from: item, to: product}, price]
    mode: upsert
    keys: [id]
    incremental: {column: id}
  - name: total
    type: query
    after: [copy]
    connection: reports
    sql: select sum(price) as total from sales
