"""Starts the api."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
import uvicorn

from headrace.service.health_checks import serve_health_checks, unreachable
from headrace.service.lifetime import run_service, running, termination
from headrace.service.settings import ApiSettings, SettingsError
from headrace.store.crypto.vault import Vault
from headrace.store.db.database import PROGRESS, Database
from headrace.store.gauges import InstallationMetrics
from headrace.store.launch.launcher import Launcher
from headrace.store.schema import prepare
from headrace.store.version_cache import VersionCache
from headrace_api.app import create_app
from headrace_api.auth.sso_provider import Provider
from headrace_api.auth.sso_refresh import SsoRefresher
from headrace_api.definition_store.lineage.loop import LineageKeeper
from headrace_api.files.storage import FileStore
from headrace_api.files.sweeper import Sweeper
from headrace_api.http.context import Services
from headrace_api.http.metrics import MetricsMiddleware
from headrace_api.http.run_waiters import RunWaiters
from headrace_api.http.supervisor_wakeups import SupervisorWakeups

CONNECTIONS = 10
KEEP_ALIVE = 75  # longer than the usual load balancer's

log = structlog.get_logger()


class Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are ours, since requests that wait on a run must be let go first."""
        yield


def serve() -> None:
    run_service("api", ApiSettings, answer_requests)


async def answer_requests(settings: ApiSettings) -> None:
    vault, versions, waiters = Vault(*settings.keys), VersionCache(), RunWaiters()
    files = FileStore(settings.files)
    async with Database(settings.database_url.get_secret_value(), "api", CONNECTIONS) as database:
        launcher, supervisor_wakeups = Launcher(versions, vault), SupervisorWakeups(database)
        services = Services(database, vault, versions, launcher, waiters, supervisor_wakeups)
        app = create_app(services, settings)
        app.state.files = files
        app.state.provider = provider = Provider(settings)
        app.state.installation_metrics = InstallationMetrics(database)
        config = uvicorn.Config(
            MetricsMiddleware(app),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE,
            timeout_graceful_shutdown=int(settings.time_to_finish.total_seconds()),
        )
        await prepare(database, vault)
        server, listener = Server(config), listen(settings)

        async def stop_when_asked() -> None:
            await termination().wait()
            waiters.close()
            server.should_exit = True

        def not_ready() -> str | None:
            return unreachable(database.reachable, broker=True)

        loops = [database.listen(PROGRESS, waiters.wake), Sweeper(database, files).run()]
        loops.append(LineageKeeper(database, versions, vault).run())
        if settings.oidc_issuer:
            loops.append(SsoRefresher(services, provider).run())
        if settings.metrics_port is not None:
            loops.append(
                serve_health_checks("api", settings.host, settings.metrics_port, not_ready)
            )
        async with running(*loops, supervisor_wakeups.run(), stop_when_asked()):
            log.info("serving", host=settings.host, port=listener.getsockname()[1])
            await server.serve([listener])


def listen(settings: ApiSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise SettingsError(f"HEADRACE_PORT: cannot listen there: {error}") from None
