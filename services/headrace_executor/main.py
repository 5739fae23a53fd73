"""Where an executor's parts are put together, run and ended."""

import resource

import structlog
import uvloop

from headrace.service.lifetime import running, termination
from headrace.service.logs import configure_logs
from headrace.service.probes import serve_probes
from headrace.service.settings import ExecutorSettings, SettingsError, read_settings
from headrace_executor.api import Api
from headrace_executor.connectors.processes import Processes
from headrace_executor.context import Machine
from headrace_executor.jobs import TYPES
from headrace_executor.reports import Reporter
from headrace_executor.slots import Slots

log = structlog.get_logger()


def serve(types: list[str] | None, pool: str, slots: int | None) -> None:
    """Do attempts of these types, or of all, until SIGTERM."""
    settings = read_settings(ExecutorSettings)
    if unknown := [name for name in types or () if name not in TYPES]:
        raise SettingsError(f'"{unknown[0]}" is not one of the job types {", ".join(TYPES)}')
    configure_logs("executor", settings.log_level)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))
    uvloop.run(run(settings, sorted(set(types or TYPES)), pool, slots or settings.slots))


async def run(settings: ExecutorSettings, types: list[str], pool: str, size: int) -> None:
    asked_to_end = termination()
    api = Api(settings.url)
    with Processes(settings.stop_grace.total_seconds()) as processes:
        slots = Slots(size, Machine(settings, processes), api)
        reporter = Reporter(settings.broker_url.get_secret_value(), pool, types, slots, api)
        log.info("started", executor=reporter.executor, pool=pool, types=types, slots=size)
        async with running(
            reporter.keep(),
            slots.lease.watch(),
            processes.keep(),
            serve_probes(settings.host, settings.port, reporter.not_ready),
        ):
            await asked_to_end.wait()
            log.info("draining", attempts=len(slots.held()))
            await slots.drain(settings.drain_grace.total_seconds())
            await reporter.leave()
    await api.close()
