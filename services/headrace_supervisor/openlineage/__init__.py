"""Sends OpenLineage events to the address in `HEADRACE_OPENLINEAGE_URL`."""
