"""What the jobs of one identity may use, in one workspace.

A grant is `KIND/NAME`. One that ends in `*` stands for all that begin so.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from headrace.definitions.fields import NAME, SEALED_PREFIX

ALL = "*"
KINDS = ("connection", "secret", "pool", "node", "cluster", "container")
DEFAULT_POOL = "pool/default"
FREE = ("cluster/local", f"secret/{SEALED_PREFIX}")
"""The first is the executor itself. The others belong to the definition that they stand in."""


def valid_grant(grant: str) -> str:
    kind, _, name = grant.partition("/")
    if grant != ALL and not (kind in KINDS and is_pattern(name.replace(".", "_"))):
        raise ValueError(
            f"must be * or KIND/NAME, where KIND is one of {', '.join(KINDS)} and NAME may end in *"
        )
    return grant


def is_pattern(text: str) -> bool:
    return text == ALL or bool(NAME.fullmatch(text.removesuffix(ALL)))


def matches(patterns: Iterable[str], wanted: str) -> bool:
    return any(
        wanted.startswith(each[:-1]) if each.endswith(ALL) else wanted == each for each in patterns
    )


@dataclass(frozen=True, slots=True)
class Rights:
    identity: str
    grants: Sequence[str] | None
    """None for an identity that is disabled, or is not in the workspace."""
    pools: Sequence[str] | None
    """The workspace's. None, which is any, until it has had a member."""

    @property
    def unlimited(self) -> bool:
        return ALL in (self.grants or ())

    @property
    def held(self) -> Sequence[str]:
        grants = self.grants or ()
        names_pool = any(each.startswith("pool/") for each in grants)
        return grants if names_pool else (*grants, DEFAULT_POOL)

    def has_pool(self, pool: str) -> bool:
        return self.pools is None or matches(self.pools, pool)

    def covers(self, other: "Rights") -> bool:
        """Would it gain nothing by acting as the other? One who is disabled may come back."""
        if self.unlimited or self.identity == other.identity:
            return True
        return other.grants is not None and all(matches(self.held, each) for each in other.held)

    def refusal(self, wanted: Iterable[tuple[str, str]] = ()) -> str | None:
        """Why its jobs may not use these, each a kind and a name, and what to do about it."""
        who = self.identity
        if self.grants is None:
            return (
                f'it runs as "{who}", who is disabled or is not a member of this workspace. '
                "Apply it again as someone who is, or have an admin set a workflow's `run_as`"
            )
        for kind, name in wanted:
            if kind == "pool" and not self.has_pool(name):
                return (
                    f'this workspace has not been given pool "{name}". An administrator gives it '
                    f"with `headrace workspace pools WORKSPACE --add {name}`"
                )
            grant = f"{kind}/{name}"
            is_free = kind not in KINDS or grant == FREE[0] or grant.startswith(FREE[1])
            if not (self.unlimited or is_free or matches(self.held, grant)):
                return (
                    f'it runs as "{who}", who may not use {kind} "{name}". An admin allows that '
                    f"with `headrace member grant {who} {grant}`"
                )
        return None
