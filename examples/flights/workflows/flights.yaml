kind: Workflow
name: flights
description: Load the flights that left New York in 2013, and rank the airlines by delay
timezone: America/New_York
schedules:
  - {name: mornings, frequency: daily, start: 2013-01-01T06:00, missed: latest}
jobs:
  - name: airlines
    type: excel
    # The workbook of the run's month. It has a title, capitals in its header and a footnote.
    file: "airlines/Airlines_2013-#[[date_to_str(now(),'MM')]].xlsx"
    target: {connection: flights, table: airlines, create: true}
    columns: [{from: Code, to: carrier}, {from: Airline, to: airline}]
    mode: upsert
    keys: [carrier]

  - name: load
    type: sync
    after: [airlines]   # tables.yaml checks the flights against them
    source: {connection: nycflights13, table: flights}
    target: {connection: flights, table: flights, create: true}
    mode: overwrite

  - name: totals
    type: query
    after: [load]
    connection: flights
    path: sql/totals.sql

  - name: summarize
    type: sql
    after: [load]
    connection: flights
    path: sql/summarize.sql

  - name: by-airline
    type: prql
    after: [summarize]
    connection: flights
    path: sql/by_airline.prql

  - name: report
    type: python
    after: [by-airline]
    call: delays.report:write_report
    with: {ranking: "#{Job.getNodeRows('by-airline')}", to: delays.md}
    artifacts: [delays.md]
