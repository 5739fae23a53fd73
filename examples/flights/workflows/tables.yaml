# These checks bind every job that writes the table, and run before its commit.
kind: Table
name: flights
connection: flights
table: flights
fresh_within: 26h
checks:
  - not_null: [carrier]
  - {column: carrier, references: airlines.carrier}   # or the summary would leave some out
  - rows: {min: 1, max_change: 50%}
