"""Moves runs forward. The api and the scheduler only insert a run, as `waiting`. From there:

1. `intake/` starts it when `max_active_runs` allows, and applies its cancels, reruns and marks.
2. `state/` asks `headrace.runs.decide` what follows, and queues an attempt for each ready job.
3. `dispatch/` answers an executor's report with attempts that `assignments/` picks and builds.
4. A later report has the attempt's outcome. `outcomes/` records it, which leads back to 2.
5. When no job is left, `run_ends/` publishes the run's end, and `alerts/` sends its alerts.

`timers/` handles retries, timeouts and polls, and starts the `jobs/` that need no executor.
"""
