"""Headrace's own drivers, in the test's process, for cases that need no stack."""

import contextlib
import dataclasses

import pytest

from headrace.definitions.kinds.connection import Connection
from headrace_executor.databases.child_main import load_driver
from headrace_executor.databases.generic.address import address_of
from headrace_executor.databases.generic.errors import why_unreachable
from headrace_executor.output.cells import cell_reader
from tests.support.mocks.server import PASSWORD, USER


@dataclasses.dataclass
class Client:
    url: str
    name: str = "attempt"
    password: str = PASSWORD
    options: dict = dataclasses.field(default_factory=dict)

    def __post_init__(self):
        keys = {"url": self.url, "user": USER, "password": self.password, "options": self.options}
        address = address_of(Connection(kind="Connection", name="db", **keys))
        self.said = []
        self.driver = load_driver(address.dialect.name)(address, self.name, self.said.append)

    def __enter__(self):
        self.driver.connect(must_exist=False)
        return self

    def __exit__(self, *_):
        with contextlib.suppress(Exception):
            self.driver.close()

    def refusal(self):
        """Why it cannot sign in."""
        with pytest.raises(Exception) as raised:
            self.driver.connect(must_exist=False)
        return why_unreachable(raised.value, 0, str(self.driver.translated(raised.value)))

    def cells(self, sql, most=100):
        """As a `query` gives them."""
        columns, _ = self.driver.open(sql, most)
        rows = self.driver.fetch(most)
        self.driver.finish()
        readers = [cell_reader(column.kind) for column in columns]
        pairs = (zip(readers, row, strict=True) for row in rows)
        return [[None if value is None else read(value) for read, value in row] for row in pairs]

    def error(self, sql):
        with pytest.raises(Exception) as raised:
            self.driver.execute(sql)
        return self.driver.translated(raised.value)
