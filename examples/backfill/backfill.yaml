kind: Workflow
name: extract
params:
  day: "$[yyyy-mm-dd-1]"
schedules:
  - {frequency: daily, start: 2024-01-01T02:00}
jobs:
  - name: extract
    type: bash
    script: echo "extracted ${day}"
---
kind: Workflow
name: report
description: Waits for the same night's extract
params:
  day: "$[yyyy-mm-dd-1]"
schedules:
  - {frequency: daily, start: 2024-01-01T03:00}
jobs:
  - name: extracted
    type: wait
    workflow: extract
  - name: report
    type: bash
    after: [extracted]
    script: echo "reported ${day}"
