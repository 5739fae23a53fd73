kind: Workflow
name: load-orders
description: Runs once for each file of orders from Europe
params:
  file: {}
events:
  - type: orders.landed
    if: "#{Event.data['region'] == 'eu'}"
    params:
      file: "#{Event.data['path']}"
jobs:
  - name: load
    type: bash
    script: echo "loaded ${file}"
