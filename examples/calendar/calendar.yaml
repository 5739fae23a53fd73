kind: Calendar
name: bavaria
country: DE
subdivision: BY
---
kind: Workflow
name: payroll
description: On the 25th, or the business day before it
timezone: Europe/Berlin
params:
  month: "$[yyyy-mm]"
schedules:
  - name: payday
    frequency: monthly
    days: [25]
    start: 2024-01-25T06:00
    calendar: bavaria
    on_holiday: previous
jobs:
  - name: pay
    type: bash
    script: echo "paid ${month}"
