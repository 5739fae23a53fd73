"""A database's driver in the test's own process, which spares a job for each statement."""

from headrace.definitions.kinds.connection import Connection
from headrace_executor.databases.child_main import load_driver
from headrace_executor.databases.generic.address import address_of
from headrace_executor.databases.generic.errors import DatabaseError


def signed_in(url, attempt="an-attempt", *, must_exist=False, **keys):
    """What it has logged is in `notices`."""
    connection = Connection.model_validate({"kind": "Connection", "name": "db", "url": url, **keys})
    address, notices = address_of(connection), []
    driver = load_driver(address.dialect.name)(address, attempt, notices.append)
    driver.notices = notices
    driver.connect(must_exist=must_exist)
    return driver


def failure_of(driver, sql):
    """As the driver's process would report it, once all rows are fetched."""
    try:
        columns, _ = driver.open(sql, None)
        while columns and driver.fetch(100_000):
            pass
        driver.finish()
    except Exception as error:
        return error if isinstance(error, DatabaseError) else driver.translated(error)
    raise AssertionError("it has succeeded")
