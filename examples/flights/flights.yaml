# demo.py makes the two connections: `nycflights13`, a database of the flights, and `flights`, the
# warehouse that this fills. It also uploads a workbook of the airlines for each month of 2013.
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
    source: {connection: nycflights13, table: flights}
    target: {connection: flights, table: flights, create: true}
    mode: overwrite

  - name: check
    description: Every flight has an airline, or the summary would leave some out
    type: query
    after: [airlines, load]
    connection: flights
    sql: |
      select count(*) as flights_of_unknown_airlines
      from flights left join airlines using (carrier)
      where airline is null
    fail_if: "#{${jobs.check.output} > 0}"

  - name: totals
    type: query
    after: [check]
    connection: flights
    sql: |
      select count(*) as flights,
             sum(distance) as miles,
             count(*) - count(tailnum) as missing_tail_numbers
      from flights
    fail_if: "#{${jobs.totals.output} == 0}"

  - name: summarize
    type: sql
    after: [check]
    connection: flights
    sql: |
      drop table if exists airline_summary;
      create table airline_summary as
      select carrier,
             airline,
             count(*) as flights,
             sum(distance) as miles,
             round(avg(arr_delay), 2) as mean_delay
      from flights join airlines using (carrier)
      group by carrier, airline;

  - name: by-airline
    type: prql
    after: [summarize]
    connection: flights
    prql: |
      from airline_summary
      select {carrier, airline, flights, miles, mean_delay}
      sort {-mean_delay}
---
kind: Workflow
name: routes
description: The busiest routes from one airport, once `flights` has run
params:
  origin: {value: JFK, choices: [EWR, JFK, LGA]}
  top: {type: number, value: "5"}
jobs:
  - name: busiest
    type: prql
    connection: flights
    prql: |
      from flights
      filter origin == "${origin}"
      group dest (aggregate {departures = count this, delay = average arr_delay})
      select {dest, departures, mean_delay = (delay | math.round 2)}
      sort {-departures}
      take ${top}
