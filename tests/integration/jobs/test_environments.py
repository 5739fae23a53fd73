import contextlib
import subprocess

import pytest
from uv import find_uv_bin

from tests.support.api import bash, error_of, workflow
from tests.support.packages import commit_package, publish, write_wheel
from tests.support.site import serving
from tests.support.snapshots import apply_project, write
from tests.support.stack import ask

SHOP = """
[project]
name = "shop"
version = "2.5"
dependencies = ["greeting", "tools"]
scripts = {shop = "shop:main"}
[dependency-groups]
dev = ["linter"]
[build-system]
requires = ["uv_build"]
build-backend = "uv_build"
[tool.uv]
workspace = {members = ["packages/*"]}
sources = {tools = {workspace = true}}
"""
TOOLS = """
[project]
name = "tools"
version = "1"
[build-system]
requires = ["uv_build"]
build-backend = "uv_build"
"""
MAIN = """
import greeting, importlib.metadata, tools
def main():
    print("{}", greeting.VERSION, tools.WORD, importlib.metadata.version("shop"))
"""
VERSION = "import greeting; print(greeting.VERSION)"

index = pytest.fixture(serving, name="index")


@pytest.fixture
def executor(stack, api, index, scratch, monkeypatch):
    """Starts one with an empty cache, whose package index is `index`."""
    monkeypatch.setenv("PIP_INDEX_URL", f"{index.url}/simple")
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)
    with contextlib.ExitStack() as running:

        def start(name="first"):
            pool = f"{api.workspace}-{name}"
            running.enter_context(stack.serve("executor", "--pool", pool, cache=scratch / name))
            return pool

        yield start


def python(name, script, **keys):
    return {"name": name, "type": "python", "script": script, **keys}


def run_project(api, files, *jobs, **keys):
    apply_project(api, files, workflow(*jobs, **keys))
    return api.run()


def outputs(run):
    return [each["output"] or each["attempts"][-1]["error"] for each in run["jobs"]]


def locked(folder, files, index):
    write(folder, files)
    lock = [find_uv_bin(), "lock", "--no-cache", "--default-index", f"{index.url}/simple"]
    subprocess.run(lock, cwd=folder, check=True, capture_output=True)
    return files | {"uv.lock": (folder / "uv.lock").read_text()}


def test_a_job_writes_beside_its_code_and_no_other_job_sees_that(api, scratch):
    (scratch / "kept").write_text("mine")
    files = {"out/.gitkeep": "", "lib/word.py": "WORD = 'one'", "data.csv": "sample"}
    files["pyproject.toml"] = "[tool.ruff]"
    look = "echo $(find . -type f -not -name .job.sh | sort) $(cat lib/word.py data.csv)"
    change = f"sed -i s/one/two/ lib/word.py; rm -r out; ln -s {scratch} out; {look}"
    api.put("files/data.csv", content="uploaded")
    jobs = [bash("change", change, files=["data.csv"]), bash("look", look, after=["change"])]
    for _ in range(2):
        run = run_project(api, files, *jobs)
        assert outputs(run) == [
            "./data.csv ./lib/word.py ./pyproject.toml WORD = 'two'uploaded",
            "./data.csv ./lib/word.py ./out/.gitkeep ./pyproject.toml WORD = 'one'sample",
        ]
    assert (scratch / "kept").read_text() == "mine"
    assert "Packages" not in api.logs(run, "look", stream="submit")

    chosen = bash("j", files=["${name}"])
    assert outputs(run_project(api, files, chosen, params={"name": "data.csv"})) == [
        'two of the job\'s files would be called "data.csv"'
    ]

    jobs = [python("j", "from lib.word import WORD; print(WORD)")]
    run = run_project(api, files | {"lib/word.py": f"WORD = '{api.workspace}'"}, *jobs)
    assert outputs(run) == [api.workspace]
    assert "Fetched 1 of the project's 4 files" in api.logs(run, "j", stream="submit")
    names = ("absent", "word", "lib.absent")
    run = run_project(api, files, *(python(f"j{at}", f"import {n}") for at, n in enumerate(names)))
    assert [error.partition("'. ")[2] for error in outputs(run)] == [
        "List its package in a requirements.txt beside headrace.yaml, and apply again",
        "The project has lib/word.py, but imports start from the top folder",
        "The project's snapshot has no such file. Does git ignore it?",
    ]


def test_a_lock_is_installed_once_and_the_own_packages_are_always_the_snapshots(
    api, executor, index, tmp_path, node
):
    pool = executor()
    publish(index, "greeting", "1.0")
    publish(index, "linter", "1.0")
    files = {"pyproject.toml": SHOP, "src/shop/__init__.py": MAIN.format("old")}
    files["packages/tools/pyproject.toml"] = TOOLS
    files["packages/tools/src/tools/__init__.py"] = "WORD = 'member'"
    files = locked(tmp_path, files, index)
    publish(index, "greeting", "2.0")
    publish(index, "extra", "1.0", needs=["greeting"])
    jobs = [bash("b", "cd /; shop", pool=pool), python("p", "import shop; shop.main()", pool=pool)]
    run = run_project(api, files, *jobs)
    assert outputs(run) == ["old 1.0 member 2.5"] * 2
    logs = [api.logs(run, name, stream="submit") for name in "bp"]
    assert sum("Installing" in log for log in logs) == 1
    assert all("Packages from pyproject.toml and uv.lock: greeting==1.0\n" in log for log in logs)

    files["src/shop/__init__.py"] = MAIN.format("new")
    run = run_project(
        api,
        files,
        jobs[0],
        bash("node", "cd /; shop", pool=pool, node="box"),
        python("more", f"import extra; {VERSION}", requirements=["extra"], pool=pool),
        python("conflict", VERSION, requirements=["greeting==2.0"], pool=pool),
        python("dev", "import linter", pool=pool),
    )
    *given, conflict, dev = outputs(run)
    assert given == ["new 1.0 member 2.5", "new 1.0 member 2.5", "1.0"]
    assert "greeting==2.0" in conflict and "greeting==1.0" in conflict
    assert dev.endswith("`uv add`, and apply again. Dev groups are not installed")
    assert "Installing" not in api.logs(run, "b", stream="submit")
    assert "uv.lock: greeting==1.0\n" in api.logs(run, "node", stream="submit")

    stale = SHOP.replace('"greeting"', '"greeting", "extra"')
    assert outputs(run_project(api, files | {"pyproject.toml": stale}, jobs[0])) == [
        "uv.lock does not match pyproject.toml. Run `uv lock`, and apply again"
    ]
    future = SHOP.replace("scripts =", 'requires-python = ">=4"\nscripts =')
    [error] = outputs(run_project(api, files | {"pyproject.toml": future}, jobs[0]))
    assert error.startswith("the project needs Python >=4 (requires-python), and this executor has")


def test_the_lock_and_sources_of_poetry_and_the_variables_of_pip_are_obeyed(
    api, executor, index, site, tmp_path
):
    pool = executor()
    for name, version in (("greeting", "1.0"), ("greeting", "2.0"), ("private", "1.0")):
        publish(index, name, version, word="public")
    publish(site, "private", "1.0", word="ours")
    commit = commit_package(index, tmp_path / "tool", "tool", "locked")
    commit_package(index, tmp_path / "tool", "tool", "later")
    repository = f"{index.url}/tool.git"
    pyproject = f"""
        [project]
        name = "shop"
        version = "1"
        dependencies = ["greeting", "private", "tool @ git+{repository}@main"]
        [[tool.poetry.source]]
        name = "acme"
        url = "{site.url}/simple/"
    """
    lock = f"""
        [[package]]
        name = "tool"
        version = "1.0"
        source = {{type = "git", url = "{repository}", resolved_reference = "{commit}"}}
        [[package]]
        name = "private"
        version = "1.0"
        [[package]]
        name = "Greeting"
        version = "1.0"
    """
    script = "import greeting, private, tool; print(greeting.VERSION, private.WORD, tool.WORD)"

    def run_with(pyproject, lock):
        files = {"pyproject.toml": pyproject, "poetry.lock": lock}
        return outputs(run_project(api, files, python("j", script, pool=pool)))[0]

    assert run_with(pyproject, lock) == "1.0 ours locked"
    assert run_with(pyproject, lock.replace("Greeting", "other")) == (
        "poetry.lock lacks greeting, which pyproject.toml needs. Run `poetry lock`, and apply again"
    )
    stale = run_with(pyproject.replace('"greeting"', '"greeting>1"'), lock)
    assert stale.startswith("cannot install the versions in poetry.lock") and "greeting" in stale

    variables = {"PIP_EXTRA_INDEX_URL": f"{site.url}/simple"}
    job = python("j", "import private; print(private.WORD)", pool=pool, install_env=variables)
    assert outputs(run_project(api, {"requirements.txt": "private"}, job)) == ["ours"]


def test_without_a_lock_every_executor_gets_the_first_install_and_no_login_is_kept(
    stack, api, executor, index, site, scratch
):
    first, second = executor(), executor("second")
    publish(index, "greeting", "1.0")
    publish(site, "private", "1.0")
    site.login = "ci:hunter2/x"
    api.secret("token", "hunter2/x")
    wheel = write_wheel(scratch, "local")
    files = {
        "requirements.txt": "-r needs/base.txt\n-e .\nwheels/local-1.0-py3-none-any.whl",
        "needs/base.txt": "greeting",
        "pyproject.toml": f"""
            [project]
            name = "shop"
            version = "1"
            dependencies = ["private"]
            [build-system]
            requires = ["uv_build"]
            build-backend = "uv_build"
            [[tool.uv.index]]
            name = "acme-index"
            url = "{site.url}/simple"
        """,
        f"wheels/{wheel.name}": wheel.read_bytes(),
    }
    login = {
        "UV_INDEX_ACME_INDEX_USERNAME": "ci",
        "UV_INDEX_ACME_INDEX_PASSWORD": "${secret.token}",
    }
    script = """
import greeting, local, os, private
print(greeting.VERSION, local.WORD, *(name for name in os.environ if "UV_" in name))
"""

    def run_on(pool):
        run = run_project(api, files, python("j", script, pool=pool, install_env=login))
        assert "hunter2" not in api.logs(run, "j", stream="submit")
        return outputs(run)

    assert run_on(first) == ["1.0 hello"]
    publish(index, "greeting", "2.0")
    files["other.py"] = "a change of code"
    assert run_on(second) == ["1.0 hello"]
    files[f"wheels/{wheel.name}"] = write_wheel(scratch, "local", word="changed").read_bytes()
    assert run_on(second) == ["2.0 changed"]
    of_workspace = "select pins from environments e join workspaces w on w.id = workspace_id"
    records = ask(stack.database_url, f"{of_workspace} where w.name = %s", api.workspace)
    assert len(records) == 2 and "hunter2" not in str(records)

    cached = next(each for each in (scratch / "first/snapshots").rglob("*") if each.is_file())
    assert "Permission denied" in error_of(
        api.run_jobs(bash("j", f"cat {cached}", pool=first)), "j"
    )
