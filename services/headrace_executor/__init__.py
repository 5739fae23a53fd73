"""The executor: it takes attempts from the supervisor, runs them and reports their outcomes."""
