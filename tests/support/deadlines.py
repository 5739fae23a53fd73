"""When has a service exited at the latest, after SIGTERM?"""

from pydantic import TypeAdapter

from docs.generate import SERVICES
from headrace.definitions.fields import Duration
from headrace.service.shutdown import TIME_TO_CLOSE

duration = TypeAdapter(Duration).validate_python


def latest_exit(service, variables):
    """In seconds."""
    drain = variables.get("HEADRACE_DRAIN_GRACE")
    given = {"drain_grace": duration(drain)} if drain else {}
    return SERVICES[service].model_construct(**given).time_to_finish.total_seconds() + TIME_TO_CLOSE
