import os
import zipfile

import pytest

from tests.support.api import workflow
from tests.support.waiting import eventually


def write_wheel(folder, name):
    info = f"{name}-1.0.dist-info"
    with zipfile.ZipFile(folder / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", "WORD = 'hello'")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")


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
    (project / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )
    (project / "backend.py").write_text(
        "import os, pathlib, shutil\n"
        "def build_wheel(to, *_, **__):\n"
        f"    pathlib.Path('{scratch}/uid').write_text(str(os.geteuid()))\n"
        f"    return os.path.basename(shutil.copy('{scratch}/greeting-1.0-py3-none-any.whl', to))"
    )
    done = do("python", script="import greeting", requirements=[str(project)], pool=pool)
    assert done["state"] == "succeeded", done["error"]
    assert int((scratch / "uid").read_text()) == (os.geteuid() or 65534)
