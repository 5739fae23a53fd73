"""`python -m headrace_executor`: every job type, in the default pool."""

from headrace.service.imports import import_service

import_service("executor").serve(types=None, pool="default", slots=None)
