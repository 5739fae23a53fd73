"""Starts a scheduler."""

from datetime import UTC

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from headrace.broker.connection import BrokerConnection
from headrace.service.health_checks import serve_health_checks, unreachable
from headrace.service.lifetime import run_service, running, termination
from headrace.service.settings import SchedulerSettings
from headrace.store.db.database import SCHEDULES, Database
from headrace.store.launch.launcher import Launcher
from headrace.store.schema import prepare
from headrace.store.version_cache import VersionCache
from headrace_scheduler.amqp_decoding import decode_leniently
from headrace_scheduler.event_consumer import EventConsumer
from headrace_scheduler.heartbeat import Heartbeat
from headrace_scheduler.schedule_loop import ScheduleLoop

CONNECTIONS = 3


def serve() -> None:
    decode_leniently()
    run_service("scheduler", SchedulerSettings, schedule)


async def schedule(settings: SchedulerSettings) -> None:
    clock = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
    launcher = Launcher(VersionCache(), vault=None)
    url = settings.database_url.get_secret_value()
    # A frozen scheduler must not keep its schedules locked.
    async with Database(
        url, "scheduler", CONNECTIONS, idle_in_transaction_session_timeout="10s"
    ) as database:
        await prepare(database, vault=None)
        schedules, events = (
            ScheduleLoop(database, launcher, clock),
            EventConsumer(database, launcher),
        )
        link = BrokerConnection(settings.broker_url.get_secret_value(), events.subscribe)
        Heartbeat(database).schedule(clock)
        clock.start()
        async with running(
            link.keep(),
            database.listen(SCHEDULES, lambda _: schedules.wakeup.wake()),
            serve_health_checks(
                "scheduler",
                settings.host,
                settings.port,
                lambda: unreachable(database.reachable, link.connected),
            ),
            schedules.run(),
            events.run(),
        ):
            await termination().wait()
            clock.shutdown(wait=False)
