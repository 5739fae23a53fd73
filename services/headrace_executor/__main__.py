"""`python -m headrace_executor`: every job type, in the default pool."""

from headrace_executor.main import serve

serve(types=None, pool="default", slots=None)
