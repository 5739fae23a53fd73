import json
import os
import signal
import uuid
from urllib.parse import quote

import psutil
import pytest

from tests.support.api import bash, job, workflow
from tests.support.jobs import gate, lines
from tests.support.sshd import PASSWORD
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("node")


def alive(tag):
    return [
        each for each in psutil.process_iter(["cmdline"]) if tag in (each.info["cmdline"] or ())
    ]


def sleeper(tag):
    return f"(exec -a {tag} sleep 600)"


def last_attempt(run):
    return job(run, "j")["attempts"][-1]


def test_a_script_gets_its_arguments_environment_input_and_files_exactly(api, do, sshd):
    odd = 'it\'s "$(odd)" `x` \\ é\n*'
    name = "Zoë's data/in [1], 50% #2?.txt"
    assert api.put(f"files/{quote(name)}", content="uploaded").is_success
    script = (
        "import json, os, sys\nprint('a' * 99, file=open('/dev/stderr', 'w'))\n"
        "print(json.dumps([sys.argv[1:], os.environ['V'], os.environ['OWN'], sys.stdin.read(), "
        f"open({name!r}).read(), os.stat('..').st_mode & 0o777]))"
    )
    keys = {"args": [odd, ""], "env": {"V": odd}, "stdin": odd, "files": [name]}
    done = do("python", node="box", script=script, **keys)
    assert json.loads(done["output"]) == [[odd, ""], odd, "1", odd, "uploaded", 0o700]
    assert "Welcome" not in api.logs(done["run"], "j")
    assert "gap" not in api.logs(done["run"], "j")
    assert sshd.folders() == []


@pytest.mark.parametrize("status", [3, 127, 255])
def test_the_exit_status_is_the_scripts_own(do, status):
    done = do("bash", node="box", script=f"echo why >&2; exit {status}")
    assert (done["failure"], done["error"]) == ("error", f"exit status {status}: why")


def test_scripts_are_as_strict_there_as_here(api):
    scripts = {
        "grep": "if seq 200000 | grep -q 1; then echo found; fi",
        "merged": "exec 2>&1\necho /data/$(echo $dya)/",
        "windows": "trap 'echo bye' EXIT\r\nf() {\r\n  false\r\n}\r\nf\r\n",
    }
    run = api.run_jobs(*(bash(name, script, node="box") for name, script in scripts.items()))
    assert job(run, "grep")["output"] == "found"
    assert job(run, "merged")["reason"].startswith("line 2: dya: unbound variable")
    assert job(run, "windows")["reason"] == "exit status 1: line 3, in f, called from line 5"


def test_secret_arguments_arrive_but_are_on_no_command_line_here_or_there(api):
    api.secret("s", "hunter2 'x'")
    scripts = {
        "bash": 'echo "$# ${#2} $(env | grep -c hunter) $(grep -c hunter /proc/$$/cmdline)"',
        "python": "import os, sys\nassert __name__ == '__main__' and os.path.isfile(__file__)\n"
        "print(len(sys.argv) - 1, len(sys.argv[2]), str(os.environ).count('hunter'), "
        "open('/proc/self/cmdline').read().count('hunter'))",
    }
    jobs = [
        {"name": f"{type}-{node}", "type": type, "script": script, "node": node}
        | {"args": ["", "${secret.s}"]}
        for type, script in scripts.items()
        for node in (None, "box")
    ]
    failing = {"name": "j", "type": "python", "script": "\n1 / 0", "args": ["${secret.s}"]}
    run = api.run_jobs(*jobs, failing)
    assert [job(run, each["name"])["output"] for each in jobs] == ["2 11 0 0"] * 4
    assert last_attempt(run)["error"].startswith("exit status 1: line 2: ZeroDivisionError")


def test_bash_stops_at_a_failure_and_names_its_line(do):
    done = do("bash", node="box", script="load() {\n  false | cat\n}\nload\necho on")
    place = "line 2, in load, called from line 4, a pipeline with the statuses 1 | 0"
    assert done["error"] == f"exit status 1: {place}"


def test_more_jobs_sign_in_at_once_than_sshd_lets_in(api):
    run = api.run_jobs(bash("j", "echo ${item}", node="box", for_each=list(range(8))))
    assert job(run, "j")["output"] == list("01234567")


def test_a_password_a_passphrase_and_any_of_the_host_keys_will_do(api, do, sshd):
    locked = sshd.key.export_private_key(passphrase="open sesame", rounds=2, ignore_few_rounds=True)
    for keys in (
        {"key": None, "password": PASSWORD, "host_key": sshd.host_keys[1].get_fingerprint()},
        {"key": locked.decode().replace("\n", "\r\n"), "password": "open sesame"},
    ):
        api.apply(sshd.node(**keys))
        assert do("bash", node="box", script="echo in")["output"] == "in"
        stored = api.get("nodes/box").text + api.get("export").text
        assert keys["password"] not in stored
        assert "PRIVATE" not in stored


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"host_key": "SHA256:" + "A" * 43}, 'which is not its "host_key"'),
        ({"key": None, "password": "wrong-one"}, 'node "box" refused the password for etl'),
        ({"key": "-----BEGIN OPENSSH PRIVATE KEY-----\nx"}, 'the "key" of node "box" cannot be'),
    ],
)
def test_a_node_that_cannot_be_trusted_or_entered_runs_nothing(api, do, sshd, scratch, keys, cause):
    api.apply(sshd.node(**keys))
    done = do("bash", node="box", script=f"touch {scratch}/ran")
    assert cause in done["error"]
    assert not (scratch / "ran").exists()


def test_a_dropped_connection_loses_and_doubles_no_line(api, sshd, scratch):
    counting = "for n in $(seq 300); do seq $((n * 100 - 99)) $((n * 100)); sleep 0.005; done"
    api.apply(workflow(gate("j", scratch, node="box", then=f"{counting}; exit 7")))
    run = api.start()
    eventually(lambda: lines(scratch / "started"))
    (scratch / "open").touch()
    eventually(lambda: api.logs(run, "j", stream="run"))
    sshd.relay.cut()
    assert last_attempt(api.finish(run))["error"] == "exit status 7"
    assert api.logs(run, "j", stream="run").split() == [str(n) for n in range(1, 30_001)]
    assert lines(scratch / "started") == ["j"]


def test_a_cancel_while_the_node_is_out_of_reach_ends_once_it_is_confirmed(api, sshd):
    tag = uuid.uuid4().hex
    stubborn = f"trap '' TERM; setsid bash -c '{sleeper(tag)}' & {sleeper(tag)}"
    api.apply(workflow(bash("j", stubborn, node="box")))
    run = api.start()
    eventually(lambda: len(alive(tag)) == 2)
    with sshd.relay.unreachable():
        api.command(run, "cancel")
        assert job(api.read(run, wait=1), "j")["state"] == "cancelling"
        assert len(alive(tag)) == 2
    assert (last_attempt(api.finish(run))["state"], alive(tag)) == ("cancelled", [])
    assert sshd.folders() == []


def test_a_node_that_hears_nothing_ends_the_script_which_is_lost(api, sshd):
    tag = uuid.uuid4().hex
    api.apply(sshd.node(reconnect_timeout="2s"), workflow(bash("j", sleeper(tag), node="box")))
    run = api.start()
    eventually(lambda: alive(tag))
    with sshd.relay.unreachable():
        attempt = last_attempt(api.finish(run))
        eventually(lambda: not alive(tag) and not sshd.folders())
    assert attempt["failure"] == "lost"
    assert 'node "box" was out of reach for 2s' in attempt["error"]


def test_a_script_does_not_outlive_its_guard(api, sshd):
    tag = uuid.uuid4().hex
    api.apply(workflow(bash("j", f"exec -a {tag} sleep 600", node="box")))
    run = api.start()
    [script] = eventually(lambda: alive(tag))
    os.kill(script.ppid(), signal.SIGKILL)
    assert (last_attempt(api.finish(run))["failure"], alive(tag)) == ("lost", [])


def test_what_a_script_leaves_running_is_stopped(api, do):
    tag = uuid.uuid4().hex
    done = do("bash", node="box", script=f"setsid bash -c '{sleeper(tag)}' & echo done")
    assert (done["output"], alive(tag)) == ("done", [])
    assert "Stopped what the script left running" in api.logs(done["run"], "j")
