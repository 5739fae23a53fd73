# server.py, beside this file, plays the service.
kind: Workflow
name: http-poll
description: Starts an export over HTTP, and polls until it is done
params:
  # Change it here, or with `apply --values`. A run's input may name a host only among `choices`.
  service: http://127.0.0.1:8700
jobs:
  - name: export
    type: http
    method: POST
    url: ${service}/exports
    json: {table: orders}
    poll_interval: 1s
    poll:
      url: "${service}/exports/#{Response.json.id}"
      until: "#{Response.json.state == 'done'}"
      fail_if: "#{Response.json.state == 'failed'}"

  - name: report
    type: bash
    after: [export]
    script: |
      echo "exported #{JSONUtil.path(Job.getNodeOutput('export'), 'rows')} rows"
