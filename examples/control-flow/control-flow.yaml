kind: Workflow
name: control-flow
description: A loop over what a job found, a data check and a branch
params:
  least: {type: number, value: "100"}
jobs:
  - name: find
    type: python
    script: |
      import json

      print(json.dumps([{"shop": "north", "orders": 120}, {"shop": "south", "orders": 340}]))

  - name: load
    type: bash
    after: [find]
    for_each: "#{JSONUtil.parse(Job.getNodeOutput('find'))}"
    max_parallel: 2
    script: |
      echo "loading ${item.shop}"
      echo "${item.orders}"

  - name: total
    type: python
    after: [load]
    script: |
      import json

      print(sum(map(int, json.loads("${jobs.load.output}"))))
    fail_if: "#{${jobs.total.output} < least}"

  - name: celebrate
    type: bash
    after: [total]
    if: "#{${jobs.total.output} > 1000}"
    script: echo "a record day"

  - name: tidy
    type: bash
    after: [total]
    when: finished                              # whether the check passed or not
    script: echo "tidied up"
