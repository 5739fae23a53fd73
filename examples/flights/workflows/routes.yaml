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
    path: sql/busiest_routes.prql
