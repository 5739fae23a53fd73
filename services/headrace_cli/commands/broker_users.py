"""`headrace broker-users`: RabbitMQ's users, kept as a folder of URLs."""

import json
import secrets
from pathlib import Path
from typing import Annotated, cast
from urllib.parse import SplitResult, quote, unquote, urlsplit

from typer import Argument, Option

from headrace.client.errors import Misuse
from headrace.definitions.fields import NAME
from headrace_cli.broker_permissions import BrokerUser, Role, definitions
from headrace_cli.terminal.text import remark, say_json

FILES = "services, pool.NAME, producer.WORKSPACE or consumer.WORKSPACE"


def command(
    folder: Annotated[Path, Argument(metavar="FOLDER", help=f"A file for each user: {FILES}.")],
    broker: Annotated[
        str | None, Option(metavar="URL", help="For new users: amqps://HOST/VHOST, with no login.")
    ] = None,
    pool: Annotated[
        list[str] | None, Option(metavar="NAME", help="Add one for this pool's executors.")
    ] = None,
    producer: Annotated[
        list[str] | None, Option(metavar="WORKSPACE", help="Add one that publishes its events.")
    ] = None,
    consumer: Annotated[
        list[str] | None, Option(metavar="WORKSPACE", help="Add one that reads its outcomes.")
    ] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Write the definitions here.")
    ] = None,
) -> None:
    """Each file holds one user's URL. Missing ones get a random password, and none is changed.

    It prints the definitions of them all, for `rabbitmqctl import_definitions`.
    """
    asked = {"pool": pool, "producer": producer, "consumer": consumer}
    files = [f"{role}.{name}" for role, names in asked.items() for name in names or ()]
    for file in files:
        role_of(file)
    for file in ("services", *files):
        if not (folder / file).exists():
            add_user(folder / file, broker)
    # A mounted Secret keeps its own links beside the files, under names that start with a dot.
    users = [read_user(path) for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    names = [user.name for user in users]
    if shared := next((name for name in names if names.count(name) > 1), None):
        raise Misuse(f'two files in {folder} hold the user "{shared}". Each needs its own')
    if output:
        output.write_text(json.dumps(definitions(users)))
    else:
        say_json(definitions(users))


def add_user(path: Path, broker: str | None) -> None:
    if broker is None:
        raise Misuse(f"{path} does not exist. To make it, give --broker amqps://HOST/VHOST")
    url = broker_url(broker, "--broker")
    if url.username is not None:
        raise Misuse("--broker takes no login: each user gets its own")
    # Users are shared by all of a broker's virtual hosts.
    name = quote(f"{vhost_of(url).strip('/') or 'headrace'}.{path.name}", safe="")
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.touch(0o600)
    path.write_text(url._replace(netloc=f"{name}:{secrets.token_hex(24)}@{url.netloc}").geturl())
    remark(f"Made {path}")


def read_user(path: Path) -> BrokerUser:
    role, scope = role_of(path.name)
    url = broker_url(path.read_text(errors="replace").strip(), str(path))
    if not (url.username and url.password):
        raise Misuse(f"{path} must hold a URL with a user and a password")
    return BrokerUser(role, scope, unquote(url.username), unquote(url.password), vhost_of(url))


def role_of(file: str) -> tuple[Role, str]:
    role, _, scope = file.partition(".")
    if file == "services" or (role in ("pool", "producer", "consumer") and NAME.fullmatch(scope)):
        return cast(Role, role), scope
    raise Misuse(f'"{file}" is not the file of a user. They are named {FILES}')


def broker_url(text: str, place: str) -> SplitResult:
    try:
        url = urlsplit(text)
    except ValueError:
        url = None
    if not (url and url.scheme in ("amqp", "amqps") and url.hostname):
        raise Misuse(f"{place} is not a URL such as amqps://HOST/VHOST")
    return url


def vhost_of(url: SplitResult) -> str:
    return unquote(url.path[1:]) or "/"
