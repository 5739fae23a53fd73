"""The rules of `upstream`, as pure functions: which updates count, and when they start a run."""
