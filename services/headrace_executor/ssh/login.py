"""Opens an SSH connection. No credential leaves before the host key is the right one."""

import asyncio
import os
from typing import NamedTuple

import asyncssh

from headrace.definitions.sections.host_keys import fingerprints
from headrace.service.cancellation import keeping_cancellation
from headrace_executor.errors import JobError

CONNECT_TIMEOUT = 20
KEEPALIVE = 5
# A server has a key of each family and shows one. A fingerprint does not say which it is of.
FAMILIES = ("ssh-ed25519", "ecdsa-sha2-nistp???", "rsa-sha2-512,rsa-sha2-256")
# The library's first choice takes nearly twice the CPU.
CIPHERS = "^aes128-gcm@openssh.com,aes256-gcm@openssh.com"
WINDOW = 8 * 1024 * 1024


class Login(NamedTuple):
    title: str
    """What messages call the server."""
    host: str
    port: int
    user: str
    key: str | None
    password: str | None
    host_key: str


class HostCheck(asyncssh.SSHClient):
    def __init__(self, trusted: set[str]) -> None:
        self._trusted = trusted
        self.shown: list[str] = []

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        self.shown.append(key.get_fingerprint())
        return self.shown[-1] in self._trusted


async def sign_in(login: Login) -> asyncssh.SSHClientConnection:
    """Raises JobError where trying again cannot help."""
    check = HostCheck(fingerprints(login.host_key))
    key = await asyncio.to_thread(private_key, login) if login.key else None
    for family in FAMILIES:
        try:
            connecting = asyncssh.connect(
                login.host,
                login.port,
                username=login.user,
                password=login.password if key is None else None,
                client_keys=[key] if key else None,
                client_factory=lambda: check,
                server_host_key_algs=family,
                keepalive_interval=KEEPALIVE,
                encryption_algs=CIPHERS,
                window=WINDOW,
                # Nothing of the executor's own: its settings, known hosts, agent or tickets.
                config=None,
                known_hosts=([], [], []),
                agent_path=None,
                gss_host=None,
                x509_trusted_certs=None,
            )
            # Its own timeout is a wait_for, which in Python 3.11 can swallow a cancellation.
            with keeping_cancellation():
                async with asyncio.timeout(CONNECT_TIMEOUT):
                    return await connecting
        except (asyncssh.HostKeyNotVerifiable, asyncssh.KeyExchangeFailed) as error:
            refusal = error.reason
        except asyncssh.PermissionDenied:
            what = "key" if key else "password"
            raise JobError(f"{login.title} refused the {what} for {login.user}") from None
    if not check.shown:
        raise JobError(f"{login.title} offers no encryption that is accepted: {refusal}")
    raise JobError(
        f'{login.title} shows the host key {check.shown[0]}, which is not its "host_key". '
        "Unless the machine was set up anew, another is answering in its place"
    )


def private_key(login: Login) -> asyncssh.SSHKey:
    try:
        return asyncssh.import_private_key(f"{login.key}".strip() + "\n", login.password)
    except (asyncssh.KeyImportError, asyncssh.KeyEncryptionError) as error:
        raise JobError(
            f'the "key" of {login.title} cannot be read: {error}. '
            'It must be a private key, with its passphrase, if any, in "password"'
        ) from None


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno and error.errno > 0:
        return os.strerror(error.errno)
    return str(error) or "it does not answer"
