kind: Workflow
name: hello
description: Two jobs, the second using what the first returned
params:
  name: world
jobs:
  - name: greet
    type: bash
    script: echo "Hello, ${name}!"

  - name: measure
    type: python
    after: [greet]
    script: |
      greeting = "${jobs.greet.output}"
      print(f"{len(greeting)} characters")
