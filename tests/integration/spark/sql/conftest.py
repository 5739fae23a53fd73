import pytest


@pytest.fixture
def ask(api):
    """Run SQL in the container `warm`. Gives the job, with its `error`, `run` and `table`."""

    def run_one(sql, keys=None, params=None, **own):
        query = {"name": "j", "type": "spark_container_sql", "container": "warm", "sql": sql}
        api.apply({"kind": "Workflow", "name": "w", "jobs": [query | own], **(keys or {})})
        run = api.run(params=params or {})
        [job] = run["jobs"]
        table = api.result(run, "j") if job["has_table"] else None
        return job | {"error": job["attempts"][-1]["error"], "run": run, "table": table}

    return run_one
