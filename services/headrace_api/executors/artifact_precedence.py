"""Decides which upstream job's file a job gets, where several have kept the same path."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from headrace.definitions.problems import quoted
from headrace.runs.plan import reachable
from headrace.runs.run import WHOLE


class Offer(NamedTuple):
    """One artifact of one attempt."""

    job: str
    item: int
    path: str
    key: str
    start: int
    size: int
    executable: bool


class Clash(Exception):
    """Two artifacts want one place, and nothing says which should have it."""


def title_of(job: str, item: int) -> str:
    return f'job "{job}"' if item == WHOLE else f'item {item} of job "{job}"'


def winners(offers: Iterable[Offer], upstream: Mapping[str, list[str]]) -> list[Offer]:
    """A job's file replaces those of the jobs upstream of it."""
    ancestors = cache(lambda job: reachable(upstream, [job]))
    by_path = defaultdict(list)
    for offer in offers:
        by_path[offer.path].append(offer)
    chosen = {}
    for path, rivals in by_path.items():
        if len(rivals) > 1:
            replaced = set().union(*map(ancestors, {offer.job for offer in rivals}))
            rivals = [offer for offer in rivals if offer.job not in replaced]
        if len(rivals) > 1:
            raise Clash(same_path(*rivals[:2]))
        chosen[path] = rivals[0]
    for path, offer in chosen.items():
        while path := path.rpartition("/")[0]:
            if other := chosen.get(path):
                raise Clash(
                    f"{quoted(path)} is a file of {title_of(other.job, other.item)}, and a folder "
                    f"of {title_of(offer.job, offer.item)}. Rename one of them"
                )
    return list(chosen.values())


def same_path(first: Offer, second: Offer) -> str:
    both = f"{title_of(first.job, first.item)} and {title_of(second.job, second.item)}"
    advice = (
        "Give each item a path of its own, as in out/${item}.csv"
        if first.job == second.job
        else 'Give them different paths, or put one of them in the other\'s "after"'
    )
    return f"{both} have both kept the artifact {quoted(first.path)}. {advice}"
