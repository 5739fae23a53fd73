kind: Script
name: convert
description: An amount in another currency
language: python
params:
  amount: {type: number, value: "100"}
  rate: {type: number, value: "1"}
text: |
  import sys

  currency = sys.argv[1] if sys.argv[1:] else "EUR"
  print(f"{${amount} * ${rate}:.2f} {currency}")
---
kind: Workflow
name: prices
description: One stored script, used by two jobs
params:
  amount: {type: number, value: "20"}           # wins over the script's own
jobs:
  - name: dollars
    type: python
    use: convert                                # the newest version when the run is created
    params: {rate: "1.10"}
    args: [USD]

  - name: pounds
    type: python
    use: convert@1                              # always that version
    params: {rate: "0.85"}
    args: [GBP]
