"""How text, tables, states and times are written to a terminal or a pipe."""
