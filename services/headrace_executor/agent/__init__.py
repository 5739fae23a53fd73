"""The agent: the process in a pod that does one attempt of a script job, as an executor would."""
