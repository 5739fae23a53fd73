kind: Project
name: flights
definitions: [workflows/]
exclude: [README.md, demo.py, sources.py]   # no job needs these
