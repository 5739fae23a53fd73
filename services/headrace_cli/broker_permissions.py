"""Writes the permissions of RabbitMQ's users, as RabbitMQ's own definitions."""

import base64
import hashlib
import re
import secrets
from dataclasses import dataclass
from typing import Literal

from headrace.broker.topology import EVENTS, OUTCOMES, REPORTS, pool_prefix, segment

Role = Literal["services", "pool", "producer", "consumer"]


@dataclass(frozen=True, slots=True)
class BrokerUser:
    role: Role
    scope: str
    """A pool's name, or a producer's or consumer's workspace."""
    name: str
    password: str
    vhost: str


def definitions(users: list[BrokerUser]) -> dict[str, list[dict[str, object]]]:
    return {
        "vhosts": [{"name": vhost} for vhost in sorted({user.vhost for user in users})],
        "users": [
            {
                "name": user.name,
                "password_hash": password_hash(user.password),
                "hashing_algorithm": "rabbit_password_hashing_sha256",
                "tags": [],
            }
            for user in users
        ],
        "permissions": [
            {"user": user.name, "vhost": user.vhost, **permissions(user)} for user in users
        ],
        "topic_permissions": [
            {"user": user.name, "vhost": user.vhost, **limit}
            for user in users
            if (limit := topic_permissions(user))
        ],
    }


def permissions(user: BrokerUser) -> dict[str, str]:
    """Publishing takes `write` on an exchange. On a queue, `write` allows only binding it."""
    match user.role:
        case "services":
            own = under("headrace.")
            return {"configure": own, "write": f"{own}|{only('amq.default')}", "read": own}
        case "pool":
            own = under(pool_prefix(user.scope))
            return {"configure": own, "write": f"{own}|{only(REPORTS)}", "read": own}
        case "producer":
            return {"configure": only(""), "write": only(EVENTS), "read": only("")}
        case "consumer":
            own = under(f"headrace.consumer.{segment(user.scope)}.")
            return {"configure": own, "write": own, "read": f"{own}|{only(OUTCOMES)}"}


def topic_permissions(user: BrokerUser) -> dict[str, str] | None:
    keys = under(f"{user.scope}.")
    match user.role:
        case "producer":
            return {"exchange": EVENTS, "write": keys, "read": only("")}
        case "consumer":
            return {"exchange": OUTCOMES, "write": only(""), "read": keys}
    return None


def under(prefix: str) -> str:
    return f"^{re.escape(prefix)}"


def only(name: str) -> str:
    return f"^{re.escape(name)}$"


def password_hash(password: str) -> str:
    salt = secrets.token_bytes(4)
    return base64.b64encode(salt + hashlib.sha256(salt + password.encode()).digest()).decode()
