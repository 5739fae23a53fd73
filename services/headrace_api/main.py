"""Starts the api."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
import uvicorn

from headrace.service.lifetime import run_service, running, termination
from headrace.service.probes import serve_probes, unreachable
from headrace.service.settings import ApiSettings, SettingsError
from headrace.store.catalog import Versions
from headrace.store.database import PROGRESS, Database
from headrace.store.figures import Figures
from headrace.store.launching import Launcher
from headrace.store.schema import prepare
from headrace.store.vault import Vault
from headrace_api.app import create_app
from headrace_api.context import Services
from headrace_api.file_store import FileStore
from headrace_api.metrics import Measuring
from headrace_api.nudges import Nudges
from headrace_api.sso_checks import ProviderChecks
from headrace_api.sso_provider import Provider
from headrace_api.sweeping import Sweeper
from headrace_api.waiters import Waiters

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
    vault, versions, waiters = Vault(*settings.keys), Versions(), Waiters()
    files = FileStore(settings.files, settings.largest_file)
    async with Database(settings.database_url.get_secret_value(), "api", CONNECTIONS) as database:
        launcher, nudges = Launcher(versions, vault), Nudges(database)
        services = Services(database, vault, versions, launcher, waiters, files, nudges)
        app = create_app(services, settings)
        app.state.provider = provider = Provider(settings)
        app.state.figures = Figures(database)
        config = uvicorn.Config(
            Measuring(app),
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
        if settings.oidc_issuer:
            loops.append(ProviderChecks(services, provider).run())
        if settings.metrics_port is not None:
            loops.append(serve_probes("api", settings.host, settings.metrics_port, not_ready))
        async with running(*loops, nudges.run(), stop_when_asked()):
            log.info("serving", host=settings.host, port=listener.getsockname()[1])
            await server.serve([listener])


def listen(settings: ApiSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise SettingsError(f"HEADRACE_PORT: cannot listen there: {error}") from None
