"""Declaring a table's checks, and running jobs against them."""

from tests.support.api import error_of, ok


def declared(db, *checks, table="orders", name="orders"):
    keys = {"connection": db.name, "table": table, "checks": list(checks)}
    return {"kind": "Table", "name": name, **keys}


def sql_job(db, sql, name="j", **keys):
    return {"name": name, "type": "sql", "connection": db.name, "sql": sql, **keys}


def results(api, run, job=None):
    """By check, of the latest attempts."""
    found = ok(api.get("checks", params={"run": run["id"]}))["items"]
    return {each["check"]: each for each in reversed(found) if job in (None, each["job"])}


def verdicts(api, run, job=None):
    return {check: each["state"] for check, each in results(api, run, job).items()}


def succeeded(run):
    errors = {job["name"]: error_of(run, job["name"]) for job in run["jobs"] if job["attempts"]}
    assert run["state"] == "succeeded", errors
    return run
