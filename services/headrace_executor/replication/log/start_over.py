"""How any step says that the log alone will not do."""

from collections.abc import Mapping


class StartOver(Exception):
    """Nothing more is committed. The source's catalog is read again, and then its log."""

    def __init__(
        self,
        copies: Mapping[str, str] | None = None,
        *,
        lost: str | None = None,
        after: int | None = None,
    ) -> None:
        self.copies = dict(copies or {})
        """The tables that need a new copy, each with the reason."""
        self.lost = lost
        """Why the stored position means nothing, so that all of them do."""
        self.after = after
        """A transaction that the catalog must show by then."""
