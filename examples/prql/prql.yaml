kind: Connection
name: in-memory
description: A DuckDB that is empty at the start of each job
url: "duckdb:"
---
kind: Workflow
name: best-city
description: Where does a product sell best?
params:
  product: tea
jobs:
  - name: rank
    type: prql
    connection: in-memory
    prql: |
      let orders = [
        {city = "Oslo", product = "tea", amount = 30},
        {city = "Oslo", product = "coffee", amount = 45},
        {city = "L'Aquila", product = "tea", amount = 10},
        {city = "L'Aquila", product = "coffee", amount = 40},
        {city = "L'Aquila", product = "coffee", amount = 25},
      ]

      from orders
      filter product == "${product}"
      group city (aggregate {total = sum amount})
      sort {-total}
      take 3
