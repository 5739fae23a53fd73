"""The commit of a file target, which its attempt carries out or another executor completes.

A load asks the supervisor twice. Before it stages any file, it records a proof that says so, and
whoever settles that one discards them. Once all are staged, it records its `Decision` in that
proof's place. That is the commit: whoever settles it publishes the rest.
"""

import hashlib
from collections.abc import Sequence
from contextlib import aclosing
from typing import Self

from pydantic import BaseModel

from headrace_executor.loading.file_targets.destination import Destination
from headrace_executor.loading.file_targets.part_names import LoadId, Part, is_outdated, replaced_by
from headrace_executor.places.errors import AlreadyThere
from headrace_executor.places.place import ListedFile, Place

UNDECIDED = {"kind": "file"}


class Decision(BaseModel):
    destination: str
    """Its digest."""
    sha256: str = ""
    """Of the one file."""
    replaces: str = ""
    """The version of that file which the load has found there."""
    load: LoadId | None = None
    """Of a set of files."""
    files: int = 1
    earlier_tags: list[str] = []
    """Of the job's earlier attempts in this run, whose files it replaces."""

    @property
    def proof(self) -> dict[str, str]:
        return UNDECIDED | {"decision": self.model_dump_json(exclude_defaults=True)}

    @classmethod
    def of(cls, proof: dict[str, str]) -> Self | None:
        return cls.model_validate_json(proof["decision"]) if "decision" in proof else None


class Publication:
    """Each of its steps may be repeated, by any executor."""

    def __init__(self, place: Place, destination: Destination, owner: str) -> None:
        self.staging = place.staging(destination.folder, owner)
        self._place, self._destination = place, destination

    async def publish_file(self, decision: Decision, *, replace: bool) -> None:
        try:
            await self.staging.publish([self._destination.path], replace=replace)
        except AlreadyThere:  # a request that was repeated may have met its own work
            if not await self.is_ours(await self._destination.file(self._place), decision):
                raise
            await self.staging.discard()

    async def is_ours(self, file: ListedFile | None, decision: Decision) -> bool:
        if file is None or file.sha256:
            return file is not None and file.sha256 == decision.sha256
        digest = hashlib.sha256()
        async with aclosing(self._place.read(file)) as chunks:
            async for chunk in chunks:
                digest.update(chunk)
        return digest.hexdigest() == decision.sha256

    async def publish_parts(
        self, decision: Decision, paths: Sequence[str], seen: list[Part]
    ) -> None:
        """`seen` are the set's files from before."""
        await self.staging.publish(paths, remove=self._replaced(decision, seen))

    async def reconcile(self, decision: Decision) -> bool:
        """Whether a later load has replaced this one, whose files then go.

        Of two loads that publish at once, at least one sees the other's files here.
        """
        assert decision.load
        parts = await self._destination.parts(self._place)
        unwanted = self._replaced(decision, parts)
        if outdated := is_outdated(decision.load, parts):
            unwanted += self._paths([part for part in parts if part.load == decision.load])
        if unwanted:
            await self._place.remove(unwanted)
        return outdated

    def _replaced(self, decision: Decision, parts: list[Part]) -> list[str]:
        assert decision.load
        return self._paths(replaced_by(decision.load, parts, decision.earlier_tags))

    def _paths(self, parts: list[Part]) -> list[str]:
        return [self._destination.folder + part.path for part in parts]
