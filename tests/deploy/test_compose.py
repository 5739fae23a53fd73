"""docker-compose.yml, as Compose reads it, with real services from its commands and variables."""

import shutil
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.deploy.containers import (
    ENTRYPOINT,
    ROOT,
    Container,
    Site,
    run_a_workflow,
)
from tests.support.deadlines import duration, latest_exit
from tests.support.debian import root_with

pytestmark = pytest.mark.timeout(400)


def configuration(folder):
    root = root_with("usr/bin/docker-compose", "docker-compose")
    python = next(filter(Path.exists, (root / "usr/bin/python3", Path("/usr/bin/python3"))))
    env = {"PYTHONPATH": str(root / "usr/lib/python3/dist-packages"), "HOME": str(folder)}
    command = [python, root / "usr/bin/docker-compose", "config"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def container_of(site, name, service):
    mounts = {path: site.volume(f"{name}-tmpfs") for path in service.get("tmpfs", ())}
    for volume in service.get("volumes", ()):
        source, _, target = volume.removesuffix(":rw").removesuffix(":ro").rpartition(":")
        is_file = source.startswith("/")
        mounts[target] = Path(source) if is_file else site.volume(source or f"{name}{target}")
    argv = [*service.get("entrypoint", ENTRYPOINT), *service.get("command", ())]
    argv = [word.replace("$$", "$") for word in argv]
    return Container(name, argv, service.get("environment", {}), mounts)


def test_it_needs_secrets_of_its_own_and_then_runs_a_workflow(tmp_path):
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    assert "run deploy/make-env" in configuration(tmp_path).stderr

    secrets = tmp_path / ".env"
    secrets.write_text("POSTGRES_PASSWORD=mine")
    subprocess.run(["deploy/make-env"], cwd=tmp_path, check=True)
    first = secrets.read_text()
    subprocess.run(["deploy/make-env"], cwd=tmp_path, check=True)
    assert (secrets.read_text(), secrets.stat().st_mode & 0o777) == (first, 0o600)
    assert first.startswith("POSTGRES_PASSWORD=mine\n")

    read = configuration(tmp_path)
    assert read.returncode == 0, read.stderr
    services = YAML(typ="safe").load(read.stdout)["services"]
    assert not {"init", "healthcheck", "networks"} & services["executor"].keys()
    assert list(services["postgres"]["networks"]) == ["database"]
    for name in ("api", "scheduler", "supervisor", "executor"):
        grace = duration(services[name]["stop_grace_period"]).total_seconds()
        assert grace > latest_exit(name, services[name]["environment"])

    with Site() as site:
        for address in (("api", 8642), ("postgres", 5432), ("rabbitmq", 5672)):
            site.port(*address)
        named = {name: container_of(site, name, service) for name, service in services.items()}
        site.complete(named["broker-users"])
        rabbitmq = named["rabbitmq"]
        settings = rabbitmq.mounts["/etc/rabbitmq/conf.d/20-headrace.conf"].read_text()
        site.rabbitmq("rabbitmq", site.here(settings, rabbitmq))
        site.postgres("postgres", named["postgres"].env)
        site.complete(named["migrate"])
        for name in ("api", "scheduler", "supervisor", "executor"):
            site.start(named[name])
        for name in ("api", "scheduler", "supervisor"):
            site.wait_for(name, 8642, "/readyz")
            _, *check = services[name]["healthcheck"]["test"]
            check = [site.here(word, named[name]) for word in check]
            subprocess.run(check, env=site.environment(named[name]), check=True)
        token = named["api"].env["HEADRACE_BOOTSTRAP_TOKEN"]
        run_a_workflow(site.api(site.here("http://api:8642"), token))
