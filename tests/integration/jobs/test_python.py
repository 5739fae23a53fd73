import base64
import contextlib
import os
from pathlib import Path

import psutil
import pytest

from tests.support.api import error_of, job, workflow
from tests.support.packages import commit_package, write_wheel
from tests.support.waiting import eventually


@pytest.fixture
def pool(stack, api, scratch, monkeypatch):
    """An executor with an empty cache, whose pip settings offer only the package `greeting`."""
    write_wheel(scratch, "greeting")
    monkeypatch.setenv("PIP_FIND_LINKS", str(scratch))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with stack.serve("executor", "--pool", api.workspace, cache=scratch / "cache"):
        yield api.workspace


def python(name, script, **keys):
    return {"name": name, "type": "python", "script": script, **keys}


def test_an_exception_gives_its_line_and_the_log_shows_the_code(api, do):
    done = do("python", script="import json\n\njson.loads('nope')")
    assert done["error"].startswith("exit status 1: line 3: json.decoder.JSONDecodeError: Expect")
    assert "    json.loads('nope')" in api.logs(done["run"], "j", stream="run")


def test_a_missing_module_points_to_requirements(do):
    error = do("python", script="import absent")["error"]
    assert error.endswith("""'absent'. List its package in the job's "requirements\"""")


def test_a_script_can_use_multiprocessing_and_import_from_its_folder(do):
    script = """
import multiprocessing, pathlib
if __name__ == "__main__":
    pathlib.Path("made.py").write_text("def double(n): return 2 * n")
    import made
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(made.double, [1, 2]))
"""
    assert do("python", script=script)["output"] == "[2, 4]"


def test_jobs_that_start_together_install_their_requirements_once(api, pool):
    script = "import greeting, os; print(greeting.WORD, os.access(greeting.__file__, os.W_OK))"
    names = ["a", "b", "c"]
    run = api.run_jobs(*(python(n, script, requirements=["greeting"], pool=pool) for n in names))
    assert [each["output"] for each in run["jobs"]] == ["hello False"] * 3
    assert sum("Installing" in api.logs(run, name, stream="submit") for name in names) == 1


def test_a_requirement_that_does_not_exist_is_named(do, pool):
    error = do("python", script="pass", requirements=["greeting==2"], pool=pool)["error"]
    assert error.startswith("cannot install the requirements")
    assert "greeting==2" in error


def test_an_installation_can_be_cancelled_and_is_then_done_anew(api, pool, scratch, site):
    wheel = "greeting-1.0-py3-none-any.whl"
    requirements = [site.on(f"/{wheel}", "hang")]
    script = "import greeting; print(greeting.WORD)"
    api.apply(workflow(python("j", script, requirements=requirements, pool=pool)))
    run = api.start()
    eventually(lambda: site.waiting)
    api.command(run, "cancel")
    assert api.finish(run)["state"] == "cancelled"
    site.on(f"/{wheel}", (200, (scratch / wheel).read_bytes()))
    assert api.run()["jobs"][0]["output"] == "hello"


def test_a_package_is_built_as_the_jobs_user(do, pool, scratch):
    project = scratch / "project"
    project.mkdir()
    project.chmod(0o777)
    (project / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )
    (project / "backend.py").write_text(
        "import os, pathlib, shutil\n"
        "def build_wheel(to, *_, **__):\n"
        f"    pathlib.Path('{project}/uid').write_text(str(os.geteuid()))\n"
        f"    return os.path.basename(shutil.copy('{scratch}/greeting-1.0-py3-none-any.whl', to))"
    )
    done = do("python", script="import greeting", requirements=[str(project)], pool=pool)
    assert done["state"] == "succeeded", done["error"]
    assert int((project / "uid").read_text()) == (os.geteuid() or 65534)


def test_a_workspace_neither_shares_nor_reads_anothers_requirements(stack, api, pool):
    def run_in(client, script):
        return client.run_jobs(python("j", script, requirements=["greeting"], pool=pool))

    theirs = job(run_in(api, "import greeting; print(greeting.__file__)"), "j")["output"]
    with contextlib.closing(stack.api()) as other:
        error = error_of(run_in(other, f"import greeting; open('{theirs}')"), "j")
    assert f"Permission denied: '{theirs}'" in error


@pytest.mark.parametrize("place", ["executor", "node"])
def test_a_token_fetches_requirements_once_and_is_kept_nowhere(api, site, scratch, place, request):
    keys = {"node": "box"} if place == "node" else {"pool": request.getfixturevalue("pool")}
    if place == "node":
        request.getfixturevalue("node")
    wheel = write_wheel(scratch, "plain")
    site.on(f"/{wheel.name}", (200, wheel.read_bytes()))
    commit = commit_package(site, scratch / "repository", "cloned")
    api.secret("git", "hunter2/@git")
    host = site.url.removeprefix("http://")
    requirements = [
        f"plain @ http://me:hunter2%2Fweb@{host}/{wheel.name}?token=hunter2-query",
        f"cloned @ git+http://me:${{secret.git}}@{host}/cloned.git@{commit}",
    ]
    command_lines = []

    class Watched(list):
        def append(self, seen):
            command_lines.extend(each.info for each in psutil.process_iter(["cmdline"]))
            super().append(seen)

    site.seen = Watched()
    script = "import cloned, plain, sys; print(sys.prefix)"
    run = api.run_jobs(python("j", script, requirements=requirements, **keys))
    assert run["state"] == "succeeded", api.logs(run, "j")
    logins = {seen.headers["Authorization"].removeprefix("Basic ") for seen in site.seen}
    assert set(map(base64.b64decode, logins)) == {b"me:hunter2/web", b"me:hunter2/@git"}
    own = [line for line in map(str, command_lines) if host in line]
    files = [
        file for file in Path(job(run, "j")["output"]).rglob("*.dist-info/*") if file.is_file()
    ]
    kept = [api.logs(run, "j"), api.get("export").text, *own, *map(Path.read_text, files)]
    assert own and "cloned @ git+http" in kept[1]
    assert [text for text in kept if "hunter2" in text] == []
    site.seen.clear()
    assert (job(api.run(), "j")["output"], site.seen) == (job(run, "j")["output"], [])


@pytest.mark.parametrize("place", ["executor", pytest.param("node", marks=pytest.mark.wide)])
def test_requirements_follow_a_git_branch_and_a_changed_file(api, site, scratch, place, request):
    keys = {"node": "box"} if place == "node" else {}
    if keys:
        request.getfixturevalue("node")
    url = f"git+{site.url}/cloned.git"
    wheel = write_wheel(scratch, "uploaded")
    needs = {"requirements": [f"cloned @ {url}@main", wheel.name], "files": [wheel.name]}
    script = "import cloned, uploaded; print(cloned.WORD, uploaded.WORD)"
    api.apply(workflow(python("j", script, **needs, **keys)))
    for in_git, in_wheel in (("one", "one"), ("two", "one"), ("two", "two")):
        commit = commit_package(site, scratch / "repository", "cloned", in_git)
        api.put(
            f"files/{wheel.name}",
            content=write_wheel(scratch, "uploaded", word=in_wheel).read_bytes(),
        )
        run = api.run()
        assert job(run, "j")["output"] == f"{in_git} {in_wheel}", error_of(run, "j")
        assert f"Packages: cloned @ {url}@{commit}, uploaded" in api.logs(run, "j", stream="submit")
    site.answers.clear()
    assert "cannot tell which commit" in error_of(api.run(), "j")
