kind: Workflow
name: listener
description: Kept running from `headrace start` to `headrace stop`
mode: continuous
params:
  topic: orders
jobs:
  - name: listen
    type: bash
    script: |
      while true; do
        echo "listening to ${topic}"
        sleep 5
      done
