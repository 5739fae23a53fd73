"""All that is done with the encryption key."""

import hmac
import os

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

NONCE_SIZE = 12


class Vault:
    def __init__(self, key: str) -> None:
        self._signing_key = hmac.digest(key.encode(), b"signing", "sha256")
        self._cipher = AESGCM(hmac.digest(key.encode(), b"sealing", "sha256"))
        self.fingerprint = self.sign("fingerprint")

    def seal(self, data: bytes, *place: object) -> bytes:
        """Encrypt data so that it opens only for the same place: a row cannot be swapped in."""
        nonce = os.urandom(NONCE_SIZE)
        return nonce + self._cipher.encrypt(nonce, data, joined(place))

    def open(self, sealed: bytes, *place: object) -> bytes:
        return self._cipher.decrypt(sealed[:NONCE_SIZE], sealed[NONCE_SIZE:], joined(place))

    def sign(self, *parts: object) -> str:
        return hmac.digest(self._signing_key, joined(parts), "sha256").hex()

    def attempt_token(self, attempt: int | str) -> str:
        return self.sign("attempt", attempt)


def joined(parts: tuple[object, ...]) -> bytes:
    return "\0".join(map(str, parts)).encode()
