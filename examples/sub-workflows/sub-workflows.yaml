kind: Workflow
name: one-region
description: The work for a single region
params:
  region: {}                                    # no value, so each run must give one
jobs:
  - name: load
    type: bash
    script: echo "loaded ${region}"
---
kind: Workflow
name: all-regions
description: Runs one-region for each region, and waits for them
jobs:
  - name: regions
    type: workflow
    workflow: one-region
    for_each: [eu, us]
    params: {region: "${item}"}

  - name: publish
    type: bash
    after: [regions]
    script: echo "published"
