# These replace the settings of the workspace that they are applied to, so give them one of their
# own: `headrace apply examples/workspace -w asia` creates it.
kind: Workspace
timezone: Asia/Shanghai
params:
  bucket: s3://lake
  company: {value: acme, constant: true}
defaults:
  timeout: 30m
  retry: {max: 1, interval: 10s}
---
kind: Workflow
name: landing
description: Reads the workspace's parameters and its time zone
params:
  hour: "#{Job.getPlanTime('yyyy-MM-dd/HH')}"
jobs:
  - name: where
    type: bash
    script: echo "${bucket}/${company}/${hour}"
