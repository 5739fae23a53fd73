"""Files to read, and short ways to read them."""

import hashlib
from textwrap import dedent, indent

from headrace.checks.validation import check
from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import SEALED_PREFIX
from headrace.definitions.parsing.loader import load

EMPTY = Catalog()

EVERYTHING = """\
kind: Workspace
timezone: Europe/Berlin
params: {bucket: s3://lake, company: {value: acme, constant: true}}
defaults: {timeout: 6h, retry: {max: 1}, alerts: [{when: failed, notify: oncall}]}
---
kind: Connection
name: warehouse
url: postgresql://etl:s3cr3t@db:5432/dw
options: {sslmode: require}
---
kind: Connection
name: crm
url: https://crm.example.com
headers:
  Authorization: Bearer t0k3n
---
kind: Calendar
name: office
country: DE
subdivision: BY
holidays: [2027-12-24]
workdays: [2027-12-18]
---
kind: Notifier
name: oncall
url: json://hooks.example.com/h00k
---
kind: Script
name: cleanup
language: sql
text: delete from staging where day < '${cutoff}'
params: {cutoff: "2020-01-01"}
---
kind: Workflow
name: child
params:
  file: {}
events:
  - type: orders.landed
    if: "#{Event.data['company'] == company}"
    params: {file: "#{Event.data['path']}"}
jobs:
  - {name: only, type: python, script: 'print("${file}")'}
---
kind: Workflow
name: daily-sales
description: Yesterday's orders, München included
tags: [sales]
labels: {cost_center: "0471"}
params:
  day: "#{Job.getYesterday('yyyy-MM-dd')}"
  batch: {type: number, value: "500 * 4"}
  region: {value: eu, choices: [eu, us]}
  schema: {value: sales, constant: true, type: identifier}
  api_key: {value: k3y, masked: true}
late_after: 2h
schedules:
  - {name: nightly, frequency: daily, every: 2, start: 2027-01-04T02:30, expires: 2030-12-31}
  - frequency: weekly
    weekdays: [mon, thu]
    start: 2027-01-04 08:00
    repeat: {every: 15m, until: "18:00"}
    calendar: office
  - {frequency: monthly, days: [1, last], start: 2027-01-01, calendar: office, on_holiday: next}
  - {cron: 0 6 * * 0, timezone: Asia/Tokyo, missed: skip}
alerts:
  - {when: [failed, late], notify: oncall}
jobs:
  - name: count
    type: query
    connection: warehouse
    sql: select count(*) from ${schema}.orders where day = '${day}'
    fail_if: "#{${jobs.count.output} == 0}"
  - name: report
    type: bash
    after: [count]
    env: {KEY: "${api_key}"}
    script: |
      # ${nothing} in a comment
      echo "${jobs.count.output} orders of ${company} in ${HOME}"
    timeout: 10m
    retry: {max: 3, interval: 30s, backoff: 2, on_timeout: false}
  - name: tidy
    type: sql
    connection: warehouse
    use: cleanup
    params: {cutoff: "${day}"}
  - name: tell
    type: http
    connection: crm
    after: [report, tidy]
    method: POST
    url: /regions/${item}
    for_each: [eu, us]
    json: {orders: "${jobs.count.output}", final: true, share: 0.5}
    poll: {url: /status, until: "#{Response.status == 200}"}
  - name: hand-over
    type: workflow
    workflow: child
    params: {file: "${bucket}/${day}"}
  - {name: yesterday, type: wait, workflow: daily-sales, offset: -1d}
  - {name: morning, type: wait, until: "06:00"}
  - name: mail
    type: notify
    after: [count, morning]
    notifier: oncall
    subject: "Orders since #{Job.getCalendarPreviousWorkday('office', 1, 'd MMM')}"
    attach: [{job: count}]
"""


def workflow(jobs, head="", name="w"):
    """Without a head, the first job is on line 4."""
    return f"kind: Workflow\nname: {name}\n{dedent(head)}jobs:\n{indent(dedent(jobs), '  ')}\n"


def job(keys, type="bash"):
    """The first of the keys is on line 6."""
    return workflow(f"- name: j\n  type: {type}\n{indent(dedent(keys), '  ')}")


def headed(head, jobs="- {name: j, type: bash, script: 'true'}"):
    """The head starts on line 3."""
    return workflow(jobs, dedent(head).strip("\n") + "\n")


def scheduled(*schedules):
    """The first is on line 4."""
    return headed("schedules:\n" + "".join(f"  - {each}\n" for each in schedules))


def definitions(text):
    loaded = load(text, "f")
    assert loaded.problems == []
    return [document.definition for document in loaded.documents]


def problems(text, catalog=EMPTY):
    loaded = load(text, "f")
    return [str(problem) for problem in loaded.problems + check(loaded.documents, catalog)]


def only_problem(text, catalog=EMPTY):
    found = problems(text, catalog)
    assert len(found) == 1, found
    return found[0]


def catalog_of(text, secrets=()):
    return Catalog(secrets=secrets).after(load(text, "stored").documents)


def name_for(label, value):
    return SEALED_PREFIX + hashlib.sha256(f"{label}\0{value}".encode()).hexdigest()[:12]
