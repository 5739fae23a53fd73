# demo.py makes the two connections: `flights`, a database of its own, and `nycflights13`, the
# folder that holds the data files.
kind: Workflow
name: flights
description: Load the flights that left New York in 2013, and rank the airlines by delay
max_active_runs: 1
jobs:
  - name: create-tables
    type: sql
    connection: flights
    sql: |
      create table if not exists airlines (carrier text primary key, name text not null);
      create table if not exists flights (
        year int, month int, day int,
        dep_time int, sched_dep_time int, dep_delay int,
        arr_time int, sched_arr_time int, arr_delay int,
        carrier text, flight int, tailnum text, origin text, dest text,
        air_time int, distance int, hour int, minute int, time_hour timestamptz
      );

  - name: load
    type: python
    after: [create-tables]
    requirements: ["psycopg[binary]==3.3.11"]
    connections: {DATABASE: flights, FILES: nycflights13}
    script: |
      import os
      import zipfile
      from pathlib import Path
      from urllib.parse import unquote, urlsplit

      import psycopg

      folder = Path(unquote(urlsplit(os.environ["FILES"]).path))
      files = {
          "airlines": folder / "airlines.csv",
          "flights": zipfile.Path(folder / "flights.csv.zip", "flights.csv"),
      }
      # One transaction: a second run replaces the rows, and a failed one changes nothing.
      with psycopg.connect(os.environ["DATABASE"]) as database, database.cursor() as cursor:
          for table, file in files.items():
              cursor.execute(f"truncate {table}")
              statement = f"copy {table} from stdin (format csv, header, null 'NA')"
              with file.open("rb") as source, cursor.copy(statement) as copy:
                  while block := source.read(1 << 20):
                      copy.write(block)
          print(cursor.rowcount)

  - name: totals
    type: query
    after: [load]
    connection: flights
    sql: |
      select count(*) as flights,
             sum(distance) as miles,
             count(*) - count(tailnum) as missing_tail_numbers
      from flights
    fail_if: "#{${jobs.totals.output} == 0}"

  - name: summarize
    type: sql
    after: [load]
    connection: flights
    sql: |
      drop table if exists airline_summary;
      create table airline_summary as
      select carrier,
             name as airline,
             count(*) as flights,
             sum(distance) as miles,
             round(avg(arr_delay), 2) as mean_delay
      from flights join airlines using (carrier)
      group by carrier, name;

  - name: by-airline
    type: query
    after: [summarize]
    connection: flights
    sql: select * from airline_summary order by mean_delay desc
---
kind: Workflow
name: routes
description: The busiest routes from one airport, once `flights` has run
params:
  origin: {value: JFK, choices: [EWR, JFK, LGA]}
  top: {type: number, value: "5"}
jobs:
  - name: busiest
    type: query
    connection: flights
    sql: |
      select dest, count(*) as flights, round(avg(arr_delay), 2) as mean_delay
      from flights
      where origin = '${origin}'
      group by dest
      order by flights desc
      limit ${top}
