import json
import random

import pytest

from headrace.checks.validation import check
from headrace.definitions.catalog import Catalog
from headrace.definitions.jobs.bash import BashJob
from headrace.definitions.parsing.loader import load
from headrace.definitions.sections.image import memory_bytes, parse_image_name

DIGEST = "sha256:" + "ab" * 32


def problems(**keys):
    given = [
        {"kind": "Cluster", "name": "k8s", "master": "k8s://https://k8s.example:6443"},
        {"kind": "Cluster", "name": "yarn", "master": "yarn"},
        {
            "kind": "Workflow",
            "name": "w",
            "jobs": [{"name": "j", "type": "bash", "script": "true"} | keys],
        },
    ]
    loaded = load(json.dumps(given), "f")
    return [str(each) for each in [*loaded.problems, *check(loaded.documents, Catalog())]]


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"cluster": "k8s"}, 'has "cluster" but no "image"'),
        ({"cpu": 2}, 'has "cpu" but no "image"'),
        ({"memory": "1g"}, 'has "memory" but no "image"'),
        ({"image": "a", "node": "n"}, 'has both "image" and "node"'),
        ({"image": "a", "cluster": "yarn"}, "which is not Kubernetes"),
        ({"image": "a", "cluster": "local"}, "which is not Kubernetes"),
        ({"image": "a", "cluster": "k9s"}, "does not exist"),
        ({"image": "Acme/Train"}, "which is no image's name"),
        ({"image": ""}, "which is no image's name"),
        ({"image": "a", "memory": 4}, "with its unit"),
        ({"image": "a", "memory": "1m"}, "at least 16m"),
        ({"image": "a", "cpu": 0}, "0.01"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, told):
    assert told in "\n".join(problems(**keys))


def test_a_script_may_read_a_variable_that_only_its_image_sets():
    assert problems(image="a", cluster="k8s", script='echo "${model_dir}"') == []
    assert problems(script='echo "${model_dir}"')


def test_limits_may_be_written_as_for_kubernetes():
    job = BashJob(name="j", type="bash", cpu="250m", memory="4Gi")
    assert (job.cpu, memory_bytes(job.memory)) == (0.25, 4 * 1024**3)


@pytest.mark.parametrize(
    ("written", "whole", "is_latest"),
    [
        ("python", "docker.io/library/python", True),
        ("docker:27-cli", "docker.io/library/docker:27-cli", False),
        ("acme/my_train--x:latest", "docker.io/acme/my_train--x:latest", True),
        ("localhost/a:V1.0", "localhost/a:V1.0", False),
        ("registry:5000/a/b/c", "registry:5000/a/b/c", True),
        (f"ghcr.io/a/b:latest@{DIGEST}", f"ghcr.io/a/b:latest@{DIGEST}", False),
    ],
)
def test_a_name_is_completed_as_docker_and_kubernetes_do(written, whole, is_latest):
    name = parse_image_name(written)
    assert (str(name), name.is_latest) == (whole, is_latest)


@pytest.mark.parametrize(
    "written",
    [
        *(
            "--privileged",
            "-v",
            "a --privileged",
            "a\n",
            "/etc",
            "../a",
            "./a",
            "a/../b",
            "a:",
            "é",
        ),
        *("oci-archive:/a.tar", "oci-archive:a.tar", "dir:a", "dir:80/a", "docker://a", "a" * 500),
    ],
)
def test_an_option_or_a_path_is_no_name(written):
    assert parse_image_name(written) is None


def test_whatever_is_accepted_reads_the_same_once_completed():
    pick = random.Random(17)
    pieces = ["a", "dir", "oci", "80", "-", ".", "..", "/", ":", "@", "_", " ", "localhost"]
    texts = ("".join(pick.choices(pieces, k=pick.randint(1, 7))) for _ in range(3000))
    names = list(filter(None, map(parse_image_name, texts)))
    assert len(names) > 100
    for name in names:
        assert parse_image_name(str(name)) == name
        assert str(name)[0].isalnum()
