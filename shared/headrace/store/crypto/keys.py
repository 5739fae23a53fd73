"""Records in Postgres which keys the stored data needs, and checks a service's keys against it."""

from sqlalchemy import func, select, update

from headrace.service.settings import SettingsError
from headrace.store.crypto.vault import Key, Vault
from headrace.store.db.query import Db, Query, given
from headrace.store.tables import attempts, installation

_known = installation.c["key_fingerprint", "next_key_fingerprint", "keyring"]
KNOWN = Query(select(*_known).with_for_update())
RECORD = Query(
    update(installation).values({each: given(f"new_{each.name}", each) for each in _known})
)
OPEN_ATTEMPTS = Query(
    select(func.min(attempts.c.id).filter(attempts.c.ended_at.is_(None)), func.max(attempts.c.id))
)


async def check_key(db: Db, vault: Vault) -> None:
    """A service starts only if it can open all that is stored."""
    async with db.transaction():
        settled, following, keyring = await KNOWN.one(db)
        held = {None, *(key.fingerprint for key in vault.keys)}
        if following and not {settled, following} <= held:
            raise SettingsError(
                "HEADRACE_SECOND_KEY: both keys are needed until `headrace key rotate` is done"
            )
        if settled not in held:
            raise SettingsError(
                "HEADRACE_KEY: is not the key that this database was encrypted with"
            )
        if keyring:
            vault.take_keyring(keyring)
        is_new = settled not in (None, vault.fingerprint)
        await RECORD.run(
            db,
            new_key_fingerprint=settled or vault.fingerprint,
            new_next_key_fingerprint=vault.fingerprint if is_new else following,
            new_keyring=keyring or vault.sealed_keyring(),
        )


async def is_in_use(db: Db, key: Key) -> bool:
    """A service holds the mark of the key that it encrypts with, while it is connected."""
    async with db.transaction():
        return not await db.fetchval("select pg_try_advisory_xact_lock($1)", key.mark)


async def retire_second_key(db: Db, vault: Vault) -> None:
    vault.take_keyring((await KNOWN.one(db))["keyring"])
    vault.retire_second(*await OPEN_ATTEMPTS.one(db))
    await RECORD.run(
        db,
        new_key_fingerprint=vault.fingerprint,
        new_next_key_fingerprint=None,
        new_keyring=vault.sealed_keyring(),
    )
