"""Script jobs in an image, on real podman and docker."""

import json
import os
import uuid
from functools import partial
from pathlib import Path

import psutil
import pytest

from tests.integration.jobs.test_pods import assert_paths_run
from tests.support.api import bash, error_of, job, ok, workflow
from tests.support.packages import wheel_of, write_wheel
from tests.support.podman import Docker, Podman, write_layer
from tests.support.registry import publish
from tests.support.snapshots import apply_project
from tests.support.waiting import eventually

wide = pytest.mark.wide
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="an ordinary user has no cgroups here")
ENGINES = [Podman, pytest.param(Docker, marks=[wide, needs_root])]
JOBS_UID = 65534 if os.geteuid() == 0 else os.geteuid()
OWN_WAYS = (
    "ENV PATH=/opt/tools:/bin:/usr/bin",
    "ENV TEAM=shop",
    "USER 1234",
    'ENTRYPOINT ["/no/such/program"]',
    "WORKDIR /elsewhere",
    "VOLUME /data",
    "LABEL io.containers.capabilities=CAP_SYS_ADMIN",
)
STEPS = """
from pathlib import Path
import pyarrow

def make(n):
    Path("out/made.txt").write_text("made ")
    Path("note.txt").write_text("changed")
    return pyarrow.table({"x": [each * int(Path("out/factor").read_text()) for each in range(n)]})

def add(rows: pyarrow.Table):
    return sum(rows["x"].to_pylist())

def fail():
    raise KeyError("no such shop")
"""


@pytest.fixture(scope="module", params=ENGINES)
def engine(request, stack):
    """With an executor for its `pool`, and the image `tools:1`."""
    with request.param() as running:
        running.pool = f"images-{uuid.uuid4().hex[:8]}"
        running.image("tools:1", changes=OWN_WAYS)
        settings = {"image_engine": running.program, "stop_grace": "15s"}
        with stack.serve("executor", "--pool", running.pool, **settings):
            yield running


@pytest.fixture
def keys(engine):
    yield {"pool": engine.pool, "image": "tools:1"}
    assert engine.containers() == []


@pytest.fixture
def inside(do, keys):
    return partial(do, **keys)


@pytest.fixture(scope="module")
def python_image(engine):
    return engine.image("snake:1", python=["pyarrow"])


@pytest.fixture
def publisher(engine, other_site):
    engine.trust(other_site.url.removeprefix("http://"))
    layer = write_layer(engine.folder / "published.tar").read_bytes()
    return lambda name, **config: publish(other_site, name, layer, **config)


def test_a_script_in_an_image_gets_what_any_script_gets_and_no_more(api, engine, keys):
    api.secret("token", "s3cr3t-'$(x)")
    ok(api.put("files/in.txt", content="a file"))
    script = """
        echo "$(cat in.txt), $(cat), $1, $TEAM, $PATH, $LD_PRELOAD"
        [ "$TOKEN" = "$2" ] && echo "told $TOKEN" >/dev/stderr
        cat /proc/self/status /proc/self/mounts
        mkdir -p out/locked && echo x >out/locked/x && chmod 0 out/locked
        trap 'sleep 0.2; echo cleaned up; exit 1' TERM
        sleep 600 &
        echo ready
        wait
    """
    env = {"TOKEN": "${secret.token}", "LD_PRELOAD": "/no/such.so"}
    given = {"args": ["a b", "${secret.token}"], "env": env, "stdin": "typed", "files": ["in.txt"]}
    first = bash("first", "echo no; echo 42", **keys)
    api.apply(workflow(first, bash("j", script, after=["first"], **given, **keys)))
    run = api.start()
    api.job_when(run, "j", "running")
    log = eventually(lambda: "\nready\n" in (found := api.logs(run, "j")) and found)
    assert "a file, typed, a b, shop, /opt/tools:/bin:/usr/bin, /no/such.so\n" in log
    eventually(lambda: "told ***" in api.logs(run, "j", stream="run"))
    for right in ("CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1"):
        assert right in log
    [name] = engine.containers()
    inspected = engine("inspect", name)
    [container] = json.loads(inspected)
    mounts = {
        m["Destination"]: Path(m["Source"]) for m in container["Mounts"] if m["Type"] == "bind"
    }
    assert sorted(mounts) == ["/headrace/start", "/headrace/work"]
    assert (mounts["/headrace/work"] / "out").stat().st_uid == JOBS_UID
    top = psutil.Process(container["State"]["Pid"])
    processes = [top, *top.children(recursive=True)]
    assert {each.uids().real for each in processes} == {JOBS_UID}
    seen = inspected + engine.calls.read_text() + str([each.cmdline() for each in processes])
    assert "s3cr3t" not in seen
    assert "/no/such.so" not in seen
    assert "HEADRACE_" not in seen
    api.command(run, "cancel")
    run = api.finish(run)
    assert (job(run, "first")["output"], job(run, "j")["state"]) == ("42", "cancelled")
    assert "unconfirmed" not in str(job(run, "j")["reason"])
    assert "cleaned up" in api.logs(run, "j").rpartition("\nready\n")[2]
    assert not any(map(Path.exists, mounts.values()))
    assert engine("volume", "ls", "--quiet") == ""


def test_an_executor_with_no_engine_says_where_else_the_job_can_run(stack, api, do):
    with stack.serve("executor", "--pool", api.workspace, image_engine="none"):
        ran = do("bash", script="true", image="tools:1", pool=api.workspace)
    assert ran["error"].startswith("cannot run an image: HEADRACE_IMAGE_ENGINE is none")
    assert '"cluster"' in ran["error"]


@wide
def test_a_failure_names_its_line_whatever_its_status(inside):
    ran = inside("bash", script="true\nsh -c 'echo broken >&2; exit 125'\necho never")
    assert ran["error"] == "exit status 125: line 2: broken"
    assert (
        "whatever the image's USER"
        in inside("bash", script="cat /proc/1/mem /proc/sys/vm/drop_caches")["error"]
    )


@wide
def test_a_script_that_ignores_its_timeout_is_killed(inside):
    ran = inside("bash", script="trap '' TERM; sleep 600", timeout="5s")
    assert ran["failure"] == "timeout"
    assert "unconfirmed" not in str(ran["reason"])


@wide
def test_a_container_that_cannot_be_removed_is_not_said_to_be_gone(api, engine, keys, inside):
    api.apply(workflow(bash("j", "sleep 600", **keys)))
    run = api.start()
    eventually(lambda: engine.containers(running=True))
    with engine.refusing("kill", "rm"):
        api.command(run, "cancel")
        reason = job(api.finish(run), "j")["reason"]
    assert f"the stop is unconfirmed: {engine.name} cannot remove the container" in reason
    eventually(lambda: engine.containers() == [])
    with engine.refusing("container", "rm"):
        ran = inside("bash", script="true", retry={"max": 1})
    assert [each["failure"] for each in ran["attempts"]] == ["lost", "error"]
    eventually(lambda: engine.containers() == [])


@wide
def test_no_output_is_lost_and_what_is_left_running_ends(api, inside):
    script = """
        sleep 600 &
        exec > >(sleep 0.1; cat)
        printf -v line '%01000d' 0
        for ((n = 0; n < 30000; n++)); do echo "$line"; done
        echo last
    """
    assert inside("bash", script=script)["output"] == "last"


@wide
def test_an_image_that_lacks_a_program_is_told_so(engine, inside):
    no_python = inside("python", script="print(1)")["error"]
    assert no_python.endswith(
        "the image has no python on its PATH, which is /opt/tools:/bin:/usr/bin"
    )
    no_bash = inside("bash", script="true", image=engine.image("sh:1", ["sh"]))["error"]
    assert "the image has no bash on its PATH" in no_bash
    no_shell = inside("bash", script="true", image=engine.image("bare:1", ["cat"]))["error"]
    assert no_shell == "the image has no /bin/sh, which starts the script"


@wide
def test_python_is_the_images_own_and_installs_requirements(api, inside, python_image, tmp_path):
    wheel = write_wheel(tmp_path, "greeting")
    ok(api.put(f"files/{wheel.name}", content=wheel.read_bytes()))
    script = "import greeting, sys\nprint(greeting.WORD, sys.executable, sys.stdin.read())"
    given = {"files": [wheel.name], "requirements": [f"./{wheel.name}"], "stdin": "é"}
    ran = inside("python", script=script, image=python_image, env={"PIP_NO_INDEX": "1"}, **given)
    assert ran["output"] == "hello /usr/bin/python3 é", ran["error"]
    ran = inside("python", script="x = 1\nraise KeyError(x)", image=python_image)
    assert ran["error"] == "exit status 1: line 2: KeyError: 1"


@wide
def test_a_projects_code_artifacts_and_frames_pass_in_and_out(api, keys, python_image):
    files = {"shop/__init__.py": "", "shop/steps.py": STEPS, "out/.gitkeep": "", "note.txt": "kept"}
    call = {"type": "python", **keys, "image": python_image}
    jobs = [
        bash("plain", "echo -n 2 >out/factor", artifacts=["out/factor"]),
        call | {"name": "make", "after": ["plain"], "call": "shop.steps:make", "with": {"n": 3}}
        | {"artifacts": ["out/*.txt"]},
        call | {"name": "add", "after": ["make"], "call": "shop.steps:add"}
        | {"with": {"rows": "${jobs.make.table}"}},
        bash("read", "echo $(cat out/made.txt note.txt)", after=["add"]),
        call | {"name": "fail", "call": "shop.steps:fail", "optional": True},
    ]  # fmt: skip
    apply_project(api, files, workflow(*jobs))
    run = api.run()
    assert run["state"] == "succeeded", run["reason"]
    assert (job(run, "add")["output"], job(run, "read")["output"]) == (6, "made kept")
    assert "shop/steps.py" in error_of(run, "fail")
    assert "/headrace/" not in error_of(run, "fail")


@wide
@needs_root
def test_cpu_and_memory_limit_it(inside):
    quota = "cat /sys/fs/cgroup/cpu.max || cat /sys/fs/cgroup/cpu/cpu.cfs_quota_us"
    assert inside("bash", script=quota, cpu="500m")["output"].split()[0] == "50000"
    hungry = "x=0123456789; while :; do x=$x$x; done"
    for script in (hungry, f"({hungry}) || echo ignored"):
        ran = inside("bash", script=script, memory="32m")
        assert ran["error"] == 'out of memory: the script needs more than its "memory" of 32m'
    assert inside("bash", script="exit 137", memory="32m")["error"] == "exit status 137"


@wide
def test_a_tag_is_pulled_once_and_latest_each_time(inside, publisher, other_site):
    outputs = []
    for build in ("old", "new"):
        for tag in ("1", "latest"):
            image = publisher(f"team/app:{tag}", Env=[f"BUILD={build}"])
            outputs.append(inside("bash", script='echo "$BUILD"', image=image)["output"])
    assert outputs == ["old", "old", "old", "new"]
    other_site.answers.clear()
    for name in (image, image.replace("app", "other")):
        assert inside("bash", script="true", image=name)["error"].startswith(
            f"cannot pull the image {name}: "
        )


@wide
def test_a_pull_that_hangs_can_be_cancelled(api, engine, keys, publisher, other_site):
    image = publisher("slow:1")
    other_site.on("/v2/slow/manifests/1", "hang")
    api.apply(workflow(bash("j", **keys | {"image": image})))
    run = api.start()
    eventually(lambda: other_site.waiting)
    api.command(run, "cancel")
    assert "unconfirmed" not in str(job(api.finish(run), "j")["reason"])
    if not isinstance(engine, Docker):  # its daemon may hold the request after its client has gone
        eventually(lambda: not other_site.waiting)


@wide
def test_an_image_that_would_steer_its_engine_is_refused(engine, inside, publisher):
    images = [publisher("greedy:1", Env=["*"])]
    if engine.name == "podman":
        images += [publisher("groups:1", annotations={"run.oci.keep_original_groups": "1"})]
    hiding = publisher("hiding:1", Volumes={"/headrace/work/out": {}})
    if engine.name == "docker":
        images += [hiding]
    else:
        assert inside("bash", script="[ ! -e out ]", image=hiding)["state"] == "succeeded"
    for image in images:
        error = inside("bash", script="true", image=image)["error"]
        assert error.startswith(f"the image {image} is refused: ")


@wide
def test_no_value_chooses_the_image_from_outside_or_makes_it_an_option(api, engine, keys):
    choice = {"value": "1", "choices": ["1", "2"]}
    params = {"free": "tools:1", "tag": choice, "option": "--privileged"}
    names = {"free": "${free}", "chosen": "tools:${tag}", "option": "${option}"}
    jobs = [bash(name, **keys | {"image": image}) for name, image in names.items()]
    api.apply(workflow(*jobs, params=params))
    run = api.run(params={"free": "tools:1", "tag": "1"})
    assert "comes from outside" in error_of(run, "free")
    assert job(run, "chosen")["state"] == "succeeded"
    assert error_of(run, "option").startswith('"--privileged" is no image\'s name')
    assert "--privileged" not in engine.calls.read_text()


@wide
def test_a_script_runs_under_its_path(api, keys, python_image):
    assert_paths_run(api, keys | {"image": python_image})


@wide
def test_requirements_can_name_the_projects_lists_and_win_over_the_images(api, keys, python_image):
    wheels = [wheel_of("pyarrow", "0.1"), wheel_of("pyarrow", "0.2")]  # the image has a later one
    files = {f"wheels/{name}": data for name, data in wheels} | {"needs/held.txt": "pyarrow==0.1"}
    files["needs/all.txt"] = "--no-index\n-f ../wheels\n-c held.txt\npyarrow"
    files["requirements.txt"] = "-r needs/all.txt"
    script = {"type": "python", **keys, "image": python_image}
    jobs = [
        script | {"name": "listed", "script": "import pyarrow; print('got', pyarrow.VERSION)"}
        | {"requirements": ["-r requirements.txt"]},
        script | {"name": "bare", "script": "import pandas"},
    ]  # fmt: skip
    apply_project(api, files, workflow(*jobs))
    run = api.run()
    assert job(run, "listed")["output"] == "got 0.1", run["jobs"]
    assert error_of(run, "bare").endswith('Add its package to the image, or to "requirements"')
    assert "The packages of requirements.txt are not installed" in api.logs(run, "bare")
    assert "are not installed" not in api.logs(run, "listed")


@wide
def test_a_container_that_is_left_running_shares_its_folder_with_no_later_job(api, engine, keys):
    writes = bash("writes", "while :; do echo other >note.txt || :; sleep 0.05; done", **keys)
    reads = bash("reads", "sleep 1; cat note.txt", pool=engine.pool)
    apply_project(api, {"note.txt": "own"}, workflow(writes), workflow(reads, name="later"))
    run = api.start()
    eventually(lambda: engine.containers(running=True))
    with engine.refusing("kill", "rm"):
        api.command(run, "cancel")
        api.finish(run)
        later = api.run("later")
    eventually(lambda: engine.containers() == [])
    assert job(later, "reads")["output"] == "own"
