"""The chart with outside servers that speak only TLS, set up as docs/operate/deploy.md says."""

import json
import re
import subprocess
from dataclasses import replace
from functools import partial

import pytest

from tests.deploy.containers import Site, run_a_workflow
from tests.deploy.release import OUTSIDE, Release
from tests.support.certificates import write_signed_certificate
from tests.support.stack import HEADRACE, KEY
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(400)


def broker_users(*arguments):
    command = [HEADRACE, "broker-users", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def release():
    with Site() as site:
        authority, certificate, key = write_signed_certificate(site.folder / "ours")
        control = site.rabbitmq(
            "mq",
            f"listeners.tcp = none\nssl_options.certfile = {certificate}\n"
            f"ssl_options.keyfile = {key}\nssl_options.verify = verify_none\n",
            listener="listeners.ssl.default",
        )
        files = {
            "server.crt": certificate.read_text(),
            "server.key": key.read_text(),
            "hba": "hostssl all all 127.0.0.1/32 scram-sha-256",
        }
        site.postgres(
            "db",
            {"POSTGRES_USER": "headrace", "POSTGRES_DB": "headrace", "POSTGRES_PASSWORD": "pw"},
            files,
            *("--ssl=on", "--hba_file={home}/hba"),
            *("--ssl_cert_file={home}/server.crt", "--ssl_key_file={home}/server.key"),
        )
        users, definitions = site.folder / "users", site.folder / "definitions.json"
        made = broker_users(users, "--broker", "amqps://mq:5672/prod", "--pool", "default")
        definitions.write_text(made.stdout)
        control("import_definitions", definitions)
        installed = Release(
            site,
            OUTSIDE,
            keys={"key": KEY, "bootstrap-token": "a-token-for-this-test"},
            db={"uri": "postgresql://headrace:pw@db:5432/headrace"},
            mq={path.name: path.read_text() for path in users.iterdir()},
            ca={"ca.crt": authority.read_text()},
        )
        installed.api = installed.start()
        yield installed


def test_a_workflow_runs(release):
    run_a_workflow(release.api)


def test_a_server_of_another_authority_or_name_is_refused(release):
    site = release.site
    theirs, stranger = write_signed_certificate(site.folder / "theirs")[0].parent, "/theirs/ca.pem"
    (migrate,) = release.containers("Deployment", "headrace-api", "initContainers")
    (executor,) = release.containers("Deployment", "headrace-executor-default")

    def start(name, container, **env):
        mounts = container.mounts | {"/theirs": theirs}
        return site.start(replace(container, host=name, env=container.env | env, mounts=mounts))

    def complaint(name):
        return "".join(re.findall(r".*(?:HEADRACE_|cannot reach).*\n", site.log(name)))

    def renamed(container, variable):
        return {variable: site.here(container.env[variable]).replace("127.0.0.1", "localhost")}

    cases = {
        "db-authority": (migrate, {"PGSSLROOTCERT": stranger}, "unable to get local issuer"),
        "db-file": (migrate, {"PGSSLROOTCERT": "/theirs/none.pem"}, "for TLS does not exist"),
        "db-name": (migrate, renamed(migrate, "HEADRACE_DATABASE_URL"), "Hostname mismatch"),
        "mq-authority": (executor, {"HEADRACE_BROKER_CA": stranger}, "unable to get local issuer"),
        "mq-name": (executor, renamed(executor, "HEADRACE_BROKER_URL"), "Hostname mismatch"),
    }
    started = {name: start(name, container, **env) for name, (container, env, _) in cases.items()}
    for name, (*_, cause) in cases.items():
        assert cause in eventually(partial(complaint, name))
    assert [started[name].wait(60) for name in ("db-authority", "db-name")] == [2, 2]


def test_more_broker_users_leave_the_others_as_they_are(tmp_path):
    users = tmp_path / "users"
    assert "give --broker" in broker_users(users).stderr
    users.mkdir()
    (users / "services").write_text("amqp://me:p%40ss@mq/\n")
    made = broker_users(users, "--broker", "amqp://mq", "--pool", "отчёты")
    assert [each["name"] for each in json.loads(made.stdout)["users"]] == [
        "headrace.pool.отчёты",
        "me",
    ]
    assert (users / "services").read_text() == "amqp://me:p%40ss@mq/\n"
    assert (users / "pool.отчёты").stat().st_mode & 0o777 == 0o600

    assert "is not the file of a user" in broker_users(users, "--pool", "../a").stderr
    (users / "pool.b").write_text("amqp://me:other@mq/")
    shared = broker_users(users)
    assert (shared.returncode, shared.stdout) == (2, "")
    assert 'hold the user "me"' in shared.stderr
