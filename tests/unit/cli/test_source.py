import subprocess
from pathlib import Path

import pytest

from headrace.client.apply.source import lies_within, repository_of, source_of


def git(*words):
    identity = "-c", "user.name=Ada", "-c", "user.email=ada@example.com"
    subprocess.run(["git", *identity, *map(str, words)], check=True, capture_output=True)


def source(*paths):
    return source_of([str(path) for path in paths])


@pytest.fixture
def repository(tmp_path):
    top = tmp_path / "first"
    (top / "flows").mkdir(parents=True)
    for name in ("a.yaml", "ab.yaml", "b.yaml"):
        (top / "flows" / name).touch()
    git("init", top)
    git("-C", top, "add", ".")
    git("-C", top, "commit", "-m", "Begin")
    return top


@pytest.mark.parametrize(
    "remote",
    [
        "https://git.example/acme/data",
        "https://Git.Example:443/Acme/Data.git/",
        "https://ci:p@ss/word@git.example/acme/data.git",
        "https://token@git.example/acme/data?private_token=hunter2",
        "ssh://git@git.example:2222/acme/data.git",
        "git@git.example:acme/data.git",
        "git.example:/acme/data",
    ],
)
def test_every_way_to_write_a_remote_is_one_repository_without_credentials(remote):
    assert repository_of(remote, Path()) == "git.example/acme/data"


def test_local_clones_have_the_source_of_their_original(repository, tmp_path):
    git("clone", repository, tmp_path / "by-path")
    git("clone", "--depth", "1", repository.as_uri(), tmp_path / "by-url")
    assert len({source(top / "flows") for top in tmp_path.iterdir()}) == 1


def test_a_worktree_has_its_repositorys_source_and_origin_comes_first(repository, tmp_path):
    git("-C", repository, "remote", "add", "fork", "git@git.example:ada/data.git")
    git("-C", repository, "remote", "add", "origin", "git@git.example:acme/data.git")
    git("-C", repository, "worktree", "add", tmp_path / "branch")
    assert source(tmp_path / "branch") == "git.example/acme/data:/"


def test_different_paths_are_different_sources(repository):
    flows = repository / "flows"
    a, ab, b = sorted(flows.iterdir())
    choices = [repository], [flows], [a], [ab], [a, ab], [a, b], [a, ab, b]
    assert len({source(*paths) for paths in choices}) == len(choices)


def test_order_spelling_and_repeats_do_not_matter(repository):
    flows = repository / "flows"
    a, _, b = sorted(flows.iterdir())
    assert source(a, b) == source(b, a, a)
    assert source(flows) == source(f"{flows}/../flows/", a)


def test_files_lie_within_their_folder_and_not_within_a_neighbour(repository):
    a, ab, b = sorted((repository / "flows").iterdir())
    assert lies_within(source(a, b), source(repository))
    assert not lies_within(source(ab), source(a).removesuffix(".yaml"))


def test_very_many_files_still_give_a_source_that_the_api_takes(tmp_path):
    files = [tmp_path / f"workflow-{number}.yaml" for number in range(200)]
    for file in files:
        file.touch()
    assert len(source(*files)) <= 1000
    assert source(*files) != source(*files[:99], *files[100:])
