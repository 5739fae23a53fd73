# webhook.py, beside this file, prints what it is sent. For mail or a chat, change the url:
#   mailtos://etl:${secret.smtp_password}@example.com?to=oncall@example.com
kind: Notifier
name: oncall
url: http://127.0.0.1:8701/alerts
---
kind: Workflow
name: alerts
description: Fails when there are no rows, and tells whoever is on call
late_after: 10m
params:
  rows: {type: number, value: "0"}
alerts:
  - {when: [failed, late, recovered], notify: oncall}
jobs:
  - name: load
    type: bash
    script: |
      if [ ${rows} -eq 0 ]; then echo "the source is empty" >&2; exit 1; fi
      echo ${rows}

  - name: announce
    type: notify
    after: [load]
    notifier: oncall
    subject: The load is done
    text: ${jobs.load.output} rows have arrived.
