"""Encrypts, decrypts and signs with Headrace's key. During a rotation there are two keys."""

import hmac
import json
import os
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

NONCE_SIZE = 12


class Key:
    def __init__(self, text: str) -> None:
        def derived(use: bytes) -> bytes:
            return hmac.digest(text.encode(), use, "sha256")

        self.cipher = AESGCM(derived(b"sealing"))
        self.for_attempts = derived(b"attempts").hex()
        self.for_credentials = derived(b"credentials").hex()
        self.for_names = derived(b"names").hex()
        self.fingerprint = derived(b"fingerprint").hex()
        self.mark = int(self.fingerprint[:15], 16)

    def open(self, sealed: bytes, place: tuple[object, ...]) -> bytes | None:
        with suppress(InvalidTag):
            return self.cipher.decrypt(sealed[:NONCE_SIZE], sealed[NONCE_SIZE:], joined(place))
        return None


class Vault:
    def __init__(self, key: str, second: str | None = None) -> None:
        """It encrypts with the first, and accepts both."""
        self.second = Key(second) if second and second != key else None
        self.keys = [Key(key), *filter(None, [self.second])]
        self.fingerprint = self.keys[0].fingerprint
        # The keyring, which outlives a key: a name that is derived must stay the same, and an
        # attempt that runs through a rotation must keep its token.
        self._for_names = self.keys[0].for_names
        self._retired: dict[str, int] = {}
        """Earlier keys for attempts' tokens, each with the last attempt that it holds for."""

    def seal(self, data: bytes, *place: object) -> bytes:
        """Encrypt data so that it opens only for the same place: a row cannot be swapped in."""
        nonce = os.urandom(NONCE_SIZE)
        return nonce + self.keys[0].cipher.encrypt(nonce, data, joined(place))

    def open(self, sealed: bytes, *place: object) -> bytes:
        for key in self.keys:
            if (data := key.open(sealed, place)) is not None:
                return data
        raise InvalidTag

    def is_current(self, sealed: bytes, *place: object) -> bool:
        return self.keys[0].open(sealed, place) is not None

    def sign(self, *parts: object) -> str:
        """A name for something secret. It proves nothing, since it is the same under every key."""
        return signature(self._for_names, *parts)

    def credential(self, *parts: object) -> str:
        """It changes with the key."""
        return signature(self.keys[0].for_credentials, *parts)

    def attempt_token(self, attempt: int | str) -> str:
        return signature(self.keys[0].for_attempts, attempt)

    def is_attempt_token(self, token: str, attempt: str) -> bool:
        keys = [key.for_attempts for key in self.keys]
        if attempt.isdecimal() and len(attempt) < 20:
            keys += (key for key, last in self._retired.items() if int(attempt) <= last)
        return any(
            hmac.compare_digest(token.encode(), signature(key, attempt).encode()) for key in keys
        )

    def sealed_keyring(self) -> bytes:
        return self.seal(json.dumps([self._for_names, self._retired]).encode(), "keyring")

    def take_keyring(self, sealed: bytes) -> None:
        self._for_names, self._retired = json.loads(self.open(sealed, "keyring"))

    def retire_second(self, oldest_open: int | None, newest: int | None) -> None:
        if self.second:
            self._retired[self.second.for_attempts] = newest or 0
        self._retired = {
            key: last for key, last in self._retired.items() if oldest_open and last >= oldest_open
        }


def signature(key: str, *parts: object) -> str:
    return hmac.digest(key.encode(), joined(parts), "sha256").hex()


def joined(parts: tuple[object, ...]) -> bytes:
    return "\0".join(map(str, parts)).encode()
