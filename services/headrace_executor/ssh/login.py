"""Opens an SSH connection to a node. No credential leaves before its host key is the right one."""

import asyncio
import os

import asyncssh

from headrace.definitions.kinds.node import Node
from headrace.definitions.sections.host_keys import fingerprints
from headrace.service.cancellation import keeping_cancellation
from headrace_executor.errors import JobError

CONNECT_TIMEOUT = 20
KEEPALIVE = 5
# A node has a key of each family and shows one. A fingerprint does not say which it is of.
FAMILIES = ("ssh-ed25519", "ecdsa-sha2-nistp???", "rsa-sha2-512,rsa-sha2-256")


class HostCheck(asyncssh.SSHClient):
    def __init__(self, trusted: set[str]) -> None:
        self._trusted = trusted
        self.shown: list[str] = []

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        self.shown.append(key.get_fingerprint())
        return self.shown[-1] in self._trusted


async def sign_in(node: Node) -> asyncssh.SSHClientConnection:
    """Raises JobError where trying again cannot help."""
    check = HostCheck(fingerprints(node.host_key))
    key = await asyncio.to_thread(private_key, node) if node.key else None
    for family in FAMILIES:
        try:
            connecting = asyncssh.connect(
                node.host,
                node.port,
                username=node.user,
                password=node.password if key is None else None,
                client_keys=[key] if key else None,
                client_factory=lambda: check,
                server_host_key_algs=family,
                keepalive_interval=KEEPALIVE,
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
            raise JobError(f'node "{node.name}" refused the {what} for {node.user}') from None
    if not check.shown:
        raise JobError(f'node "{node.name}" offers no encryption that is accepted: {refusal}')
    raise JobError(
        f'node "{node.name}" shows the host key {check.shown[0]}, which is not its "host_key". '
        "Unless the machine was set up anew, another is answering in its place"
    )


def private_key(node: Node) -> asyncssh.SSHKey:
    try:
        return asyncssh.import_private_key(f"{node.key}".strip() + "\n", node.password)
    except (asyncssh.KeyImportError, asyncssh.KeyEncryptionError) as error:
        raise JobError(
            f'the "key" of node "{node.name}" cannot be read: {error}. '
            'It must be a private key, with its passphrase, if any, in "password"'
        ) from None


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno and error.errno > 0:
        return os.strerror(error.errno)
    return str(error) or "it does not answer"
