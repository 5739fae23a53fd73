kind: File
name: rates
path: rates
---
kind: Workflow
name: price-orders
description: Adds up each file of orders that is uploaded to the inbox
params:
  file: {}
events:
  - type: headrace.file.uploaded
    if: "#{Event.data['group'] == 'inbox'}"
    params: {file: "#{Event.data['name']}"}
jobs:
  - name: total
    type: python
    files: [rates, "${file}"]
    script: |
      import csv
      from decimal import Decimal

      rates = dict(csv.reader(open("rates/euro.csv")))
      orders = csv.DictReader(open("${file}"))
      total = sum(Decimal(order["amount"]) * Decimal(rates[order["currency"]]) for order in orders)
      print(f"{total:.2f} EUR")
