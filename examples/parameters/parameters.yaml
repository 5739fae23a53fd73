kind: Workflow
name: parameters
description: Each sort of parameter, and dates worked out from the plan time
timezone: Europe/Berlin
params:
  day: "#{Job.getYesterday('yyyy-MM-dd')}"
  month: "${yyyymm-1}"                          # the business date, a month earlier
  region: {value: eu, choices: [eu, us]}
  days: {type: number, value: "7"}
  hours: {type: number, value: "${days} * 24"}
  schema: {value: sales, constant: true}        # a run cannot override it
  api_key: {value: not-a-real-key, masked: true}
  file: "${schema}/#{StringUtil.upperCase(region)}/${day}.csv"
jobs:
  - name: describe
    type: bash
    env: {API_KEY: "${api_key}"}
    script: |
      echo "signing in with $API_KEY"           # the log shows ***
      echo "${file} covers ${hours} hours since ${month}"
