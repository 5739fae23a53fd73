"""`once`: each file is loaded into a table one time, as a ledger beside that table records."""
