"""Starts a supervisor: builds its parts, and runs its loops."""

from datetime import timedelta

from headrace.broker.connection import BrokerConnection
from headrace.service.health_checks import serve_health_checks, unreachable
from headrace.service.lifetime import run_service, running, termination
from headrace.service.settings import SupervisorSettings
from headrace.store.crypto.vault import Vault
from headrace.store.db.database import CONNECTIONS, TIMERS, UPSTREAM, WATCHES, WORK, Database
from headrace.store.gauges import InstallationMetrics
from headrace.store.launch.launcher import Launcher
from headrace.store.schema import prepare
from headrace.store.version_cache import VersionCache
from headrace.store.watches.watch import Kind
from headrace_supervisor.alerts.delivery import Delivery
from headrace_supervisor.assignments.builder import AssignmentBuilder
from headrace_supervisor.connection_limits.loop import PlaceAllocator
from headrace_supervisor.dispatch.leases import Leases
from headrace_supervisor.dispatch.mailbox import Mailbox
from headrace_supervisor.dispatch.replies import Dispatcher
from headrace_supervisor.dispatch.reports import Reports
from headrace_supervisor.freshness.loop import Freshness
from headrace_supervisor.intake.expansion import Expansion
from headrace_supervisor.intake.loop import Intake
from headrace_supervisor.openlineage.delivery import OpenLineageDelivery
from headrace_supervisor.outcomes.recorder import OutcomeRecorder
from headrace_supervisor.replication_slots.turns import Turns
from headrace_supervisor.retention.loop import Retention
from headrace_supervisor.run_ends.outbox import Outbox
from headrace_supervisor.state.advance import Advancer
from headrace_supervisor.state.step import LoopName
from headrace_supervisor.templates.scopes import Scopes
from headrace_supervisor.timers.loop import Timers
from headrace_supervisor.upstream.loop import UpstreamLoop
from headrace_supervisor.watches.loop import Watches
from headrace_supervisor.watches.replication_slots import SlotWatcher
from headrace_supervisor.watches.triggers import TriggerWatcher
from headrace_supervisor.watches.waits import WaitWatcher
from headrace_supervisor.watches.watcher import Watcher

POOL_SIZE = 9  # fewer than its loops, since most of them sleep
SHORTEST_PATIENCE = timedelta(seconds=10)
WOKEN_BY: dict[str | None, list[LoopName]] = {
    "": ["intake"],
    TIMERS: ["timers"],
    CONNECTIONS: ["connections"],
    WATCHES: ["watches"],
    UPSTREAM: ["upstream"],
    None: ["intake", "connections", "upstream"],  # after a gap in listening
}


def serve() -> None:
    run_service("supervisor", SupervisorSettings, supervise)


async def supervise(settings: SupervisorSettings) -> None:
    vault, versions, mailbox = Vault(*settings.keys), VersionCache(), Mailbox()
    broker = BrokerConnection(settings.broker_url.get_secret_value(), mailbox.subscribe)
    scopes = Scopes(vault)
    async with connect(settings) as database, connect_for_upkeep(settings) as upkeep:
        await prepare(database, vault)
        openlineage = [OpenLineageDelivery(upkeep, settings)] if settings.openlineage_url else []
        advancer = Advancer(database, broker, versions, scopes, sends_openlineage=bool(openlineage))
        recorder = OutcomeRecorder(scopes, vault, settings.lease)
        turns = Turns(versions, vault, is_allowed=settings.replication_slots)
        builder = AssignmentBuilder(versions, scopes, vault, turns)
        launcher = Launcher(versions, vault)
        watchers: dict[Kind, Watcher] = {
            "trigger": TriggerWatcher(launcher, vault),
            "wait": WaitWatcher(),
            "replication_slot": SlotWatcher(versions, vault, settings),
        }
        dispatcher, intake = Dispatcher(builder, settings), Intake(advancer)
        timers = Timers(advancer, recorder, launcher, vault, settings.lease)
        upstream = UpstreamLoop(database, launcher, advancer.wakeups)

        def wake(payload: str | None) -> None:
            for loop in WOKEN_BY.get(payload, WOKEN_BY[""]):
                advancer.wakeups[loop].wake()

        async with running(
            broker.keep(),
            database.listen(WORK, wake),
            serve_health_checks(
                "supervisor",
                settings.host,
                settings.port,
                lambda: unreachable(database.reachable, broker.connected),
                InstallationMetrics(upkeep).text,
            ),
            Retention(upkeep, settings).run(),
            *(each.run() for each in openlineage),
            intake.run(),
            intake.start_large_runs(),
            Expansion(advancer, recorder).run(),
            PlaceAllocator(advancer, builder).run(),
            Reports(advancer, mailbox, dispatcher, recorder, settings.lease).run(),
            Outbox(database, broker, launcher, advancer.wakeups).run(),
            Delivery(database, versions, vault, advancer.wakeups["alerts"], settings.url).run(),
            Freshness(database, versions, advancer.wakeups["alerts"]).run(),
            timers.run(),
            timers.fire_slow_timers(),
            Watches(database, launcher, watchers, advancer.wakeups["watches"]).run(),
            upstream.run(),
            upstream.follow_run_ends(),
            Leases(advancer, recorder, broker, settings.lease).run(),
        ):
            await termination().wait()


def connect(settings: SupervisorSettings) -> Database:
    patience = max(settings.lease / 2, SHORTEST_PATIENCE)
    return Database(
        settings.database_url.get_secret_value(),
        "supervisor",
        POOL_SIZE,
        # A frozen supervisor must not keep its runs locked.
        idle_in_transaction_session_timeout=f"{patience.total_seconds():.0f}s",
        # Every statement here goes by an index. A plan made once, while the tables were small,
        # must still do so; and only a plain index scan clears the dead entries of a queue.
        plan_cache_mode="force_generic_plan",
        enable_seqscan="off",
        enable_bitmapscan="off",
        enable_hashjoin="off",
        enable_mergejoin="off",
    )


def connect_for_upkeep(settings: SupervisorSettings) -> Database:
    """A separate pool for metrics and retention, so that they never hold up dispatch."""
    return Database(
        settings.database_url.get_secret_value(),
        "supervisor",
        2,
        idle_in_transaction_session_timeout="10s",
        plan_cache_mode="force_custom_plan",
    )
