"""Which of a folder's files make up its snapshot, with git and without it."""

import os
import random
import shutil
import time
from types import SimpleNamespace

import pytest

from headrace.client.apply.ignored import ignored_among
from headrace.client.apply.sent_snapshots import RUNS_CODE, contents_of
from headrace.client.apply.snapshot import hashes, tracked
from headrace.client.apply.snapshot.folder import snapshot_of
from headrace.client.apply.snapshot.left_out import is_litter
from headrace.client.apply.snapshot.without_git import walked_entries
from headrace.client.errors import HeadraceError, Invalid
from headrace.definitions.jobs.job import Job
from headrace.snapshots import LARGEST_SNAPSHOT
from tests.support.snapshots import NO_CONFIG, commit, git, sha256, write


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for name, value in NO_CONFIG.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "shop").mkdir()
    return tmp_path.resolve() / "shop"


@pytest.fixture(params=["with git", "without git"])
def either(request, monkeypatch):
    """The test itself still has git."""
    if request.param == "without git":
        monkeypatch.setattr(tracked, "run_git", lambda *words: None)


def snapshot(folder, exclude=(), definitions=(), values=None):
    named = [folder / each for each in definitions]
    return snapshot_of(folder, list(exclude), named, values and folder / values)


def paths(folder, **keys):
    return [each.path for each in snapshot(folder, **keys).files]


def test_it_holds_what_git_tracks_or_would_track(folder, either):
    write(folder, dict.fromkeys(("a.py", "gone.py", "forced.csv", "out/.gitkeep", "was/x"), ""))
    write(folder, {".gitignore": "\ufeff*.csv\r\nout/*\r\n!out/.gitkeep\r\n"})
    commit(folder)
    git(folder, "add", "-f", "forced.csv")
    (folder / "gone.py").unlink()
    shutil.rmtree(folder / "was")
    write(folder, dict.fromkeys(("new.py", "was", "x.csv", "out/x", "mine.txt", "a.swp"), ""))
    write(folder, {".git/info/exclude": "mine.txt", "../home/git/ignore": "*.swp"})

    assert paths(folder) == [".gitignore", "a.py", "forced.csv", "new.py", "out/.gitkeep", "was"]
    asked = ["a.py", "x.csv", "forced.csv", "out/x", "mine.txt"]
    assert ignored_among(folder, asked) == {"x.csv", "out/x", "mine.txt"}


def test_a_folder_in_no_repository_obeys_its_gitignore_and_those_above(folder):
    write(folder, {"../.gitignore": "*.key\n/shop/big\n", "sub/.gitignore": "*.log\n!keep.key"})
    write(folder, dict.fromkeys(("a.key", "a.log", "big/x", "sub/b.log", "sub/keep.key"), ""))
    assert paths(folder) == ["a.log", "sub/.gitignore", "sub/keep.key"]
    assert ignored_among(folder, ["a.key", "a.log"]) == {"a.key"}


def test_a_repository_that_ignores_the_whole_folder_is_not_its_repository(folder, either):
    write(folder, {"../.gitignore": "*", ".gitignore": "*.key", "a.py": "", "a.key": ""})
    write(folder, {"headrace.yaml": ""})
    commit(folder.parent)
    assert paths(folder) == [".gitignore", "a.py", "headrace.yaml"]
    assert ignored_among(folder, ["a.key", "a.py"]) == {"a.key"}
    assert tracked.commit_of(folder, is_litter) == (None, None)


@pytest.mark.parametrize("seed", range(3))
def test_without_git_the_same_files_are_ignored(folder, seed):
    dice, names = random.Random(seed), ["a", "b", "a.x", "b c", "é", "#d", "!e", "f\ng"]
    parts = ["a", "b", "*", "**", "*.x", "?", "[ab]", "[!a]*", "b c", "b\\ c", "\\#d", "\\!e", "a*"]
    git(folder, "init", "-q", "--template=")
    for tree in range(40):
        folders = [f"{tree}/{'/'.join(dice.choices('ab', k=depth))}" for depth in (0, 1, 1, 2, 3)]
        for each in sorted(folders, reverse=True):
            (folder / each).mkdir(parents=True, exist_ok=True)
        for each in folders:
            for name in dice.sample(names, 4):
                (folder / each / name).exists() or (folder / each / name).touch()
            lines = (
                dice.choice(["", "", "!"])
                + dice.choice(["", "", "/"])
                + "/".join(dice.choices(parts, k=dice.choice([1, 1, 2, 3])))
                + dice.choice(["", "", "/", " "])
                for _ in range(dice.randrange(4))
            )
            (folder / each / ".gitignore").write_text("\n".join(lines))
    assert walked_entries(folder) == tracked.tracked_entries(folder)


def test_what_may_hold_secrets_stays_out_even_if_it_is_tracked(folder):
    private = dict.fromkeys((".env", "a/.ENV.local", "prod.env", ".envrc", "values.yaml"), "k=v")
    private |= dict.fromkeys(("values/eu.yml", "values-eu.yaml", "eu.values.yaml"), "k: v")
    private |= {
        "env/staging.yaml": "api_key: one\nregion: eu",
        "env/live.yaml": "api_key: two\nregion: us",
        "other.yaml": "\ufeffConnection/dw/password: x",
        "nested.yaml": "Connection:\n  dw: {password: x}",
        "old/dw.yaml": "name: dw\r\nkind: Connection\r\n".encode("utf-16"),
        "old/all.json": '[{"kind": "Connection", "name": "dw"}]',
    }
    kept = {
        "env/logging.yaml": "level: info",
        "models/accepted_values.yml": "version: 2",
        "argo.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: Workflow",
        "tree.json": '{"kind": "Node"}',
        "environment.py": "",
    }
    litter = ("a/__pycache__/a.pyc", "venv/pyvenv.cfg", "venv/x", "d/up.lock", "d/secrets.json")
    write(folder, private | kept | dict.fromkeys((*litter, "flows/w.yaml", "big/a.csv"), ""))
    (folder / "settings").symlink_to(".env")
    commit(folder)

    made = snapshot(folder, ["/big"], ["flows/w.yaml"], "env/staging.yaml")
    assert [each.path for each in made.files] == sorted(kept)
    assert made.left_out == sorted([*private, "settings"])


def test_the_file_that_an_env_or_values_link_leads_to_stays_out(folder):
    write(folder, {"conf/live": "k=v", "conf/eu.yaml": "k: v", ".gitignore": ".env"})
    (folder / ".env").symlink_to("conf/live")
    (folder / "values.yaml").symlink_to("conf/eu.yaml")
    assert paths(folder) == [".gitignore"]


def test_a_submodule_gives_its_own_files_and_must_be_checked_out(folder, either):
    write(library := folder.parent / "library", {"lib.py": "", ".gitignore": "*.tmp"})
    commit(library)
    commit(folder)
    git(folder, "submodule", "add", "-q", str(library), "vendor/lib")
    head = commit(folder)
    write(folder, {"vendor/lib/a.tmp": ""})
    assert paths(folder) == [".gitmodules", "vendor/lib/.gitignore", "vendor/lib/lib.py"]
    assert ignored_among(folder, ["vendor/lib/a.tmp", "vendor/lib/lib.py"]) == {"vendor/lib/a.tmp"}
    assert tracked.commit_of(folder, is_litter) == (head, True)
    write(folder, {"vendor/lib/lib.py": "changed"})
    assert tracked.commit_of(folder, is_litter) == (head, False)

    git(folder, "submodule", "deinit", "-f", "vendor/lib")
    with pytest.raises(Invalid, match="the submodule vendor/lib is not checked out"):
        snapshot(folder)
    assert paths(folder, exclude=["vendor/"]) == [".gitmodules"]


def test_only_a_change_within_the_project_makes_its_commit_unclean(folder, either):
    write(folder, {"a.py": "1", "../other.py": "1"})
    git(folder.parent, "init", "-q", "--template=")
    assert tracked.commit_of(folder, is_litter) == (None, None)
    head = commit(folder.parent)
    write(folder, {"../other.py": "2", "__pycache__/a.pyc": ""})
    git(folder, "add", "../other.py")
    assert tracked.commit_of(folder, is_litter) == (head, True)
    for change in ({"a.py": "2"}, {"b.py": ""}):
        write(folder, {"a.py": "1"} | change)
        assert tracked.commit_of(folder, is_litter) == (head, False)
    git(folder, "add", "b.py")
    assert tracked.commit_of(folder, is_litter) == (head, False)


def test_a_link_is_a_copy_and_one_out_of_the_folder_is_refused(folder):
    write(folder, {"lib/run.sh": "echo", "lib/a.key": "", ".gitignore": "*.key"})
    (folder / "lib/run.sh").chmod(0o755)
    links = {"run": "lib/run.sh", "again": "lib", "lib/loop": ".", "key": "lib/a.key", "no": "x"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    made = snapshot(folder, [".gitignore"])
    copies = ["again/loop/run.sh", "again/run.sh", "lib/loop/run.sh", "lib/run.sh", "run"]
    assert made.files == [(each, sha256("echo"), 4, True) for each in copies]
    assert made.read("again/run.sh") == b"echo"

    (folder / "lib/up").symlink_to("../../elsewhere")
    with pytest.raises(Invalid, match=r"the link lib/up leads out of .*/elsewhere"):
        snapshot(folder)


def test_a_tracked_folder_that_became_an_ignored_link_is_not_followed(folder):
    write(folder, {"data/a": "in", "../outside/a": "out"})
    commit(folder)
    shutil.rmtree(folder / "data")
    (folder / "data").symlink_to("../outside")
    write(folder, {".gitignore": "data"})
    assert paths(folder) == [".gitignore"]


def test_odd_names_are_kept_and_one_that_is_not_utf8_is_named(folder, either):
    names = sorted(["-rf", " a ", 'q"\\', "a\nb", "é", "e\u0301", "*", "%2F?#", "日本/語"])
    write(folder, dict.fromkeys(names, ""))
    os.mkfifo(folder / "pipe")
    commit(folder)
    assert paths(folder) == names
    write(folder, {os.fsdecode(b"caf\xe9"): ""})
    with pytest.raises(Invalid, match=r"the name 'caf\\udce9' is not UTF-8"):
        snapshot(folder)


def test_past_the_limit_the_largest_files_are_named_before_any_is_read(folder):
    write(folder, {"a.py": "", "data/big.csv": "", "data/bigger.csv": ""})
    os.truncate(folder / "data/big.csv", 2**20)
    os.truncate(folder / "data/bigger.csv", LARGEST_SNAPSHOT)
    largest = r"limit is 256 MiB. The largest: data/bigger.csv \(256.0 MiB\), data/big.csv"
    with pytest.raises(Invalid, match=largest):
        snapshot(folder)
    assert paths(folder, exclude=["*.csv", "!big.csv"]) == ["a.py", "data/big.csv"]


def test_a_remembered_hash_never_hides_an_edit(folder, monkeypatch):
    monkeypatch.setattr(hashes, "FEW_FILES", 0)
    write(folder, {"old": "1", "same tick": "1", "ahead": "1"})
    long_ago = time.time_ns() - 10**12
    times = {"old": long_ago - 1, "same tick": long_ago, "ahead": 2**62}

    def hashed():
        fixed = {"st_ino": 1, "st_dev": 1, "st_size": 1, "st_mtime_ns": 0}
        found = {name: SimpleNamespace(st_ctime_ns=at, **fixed) for name, at in times.items()}
        return [each for each, _ in hashes.hashes_of(folder, found).values()]

    assert hashed() == [sha256("1")] * 3
    write(folder, dict.fromkeys(times, "2"))
    assert hashed() == [sha256("1"), sha256("2"), sha256("2")]  # the first was not read again
    times["old"] += 1
    assert hashed() == [sha256("2")] * 3


def test_a_file_that_is_edited_after_it_was_hashed_is_not_sent(folder):
    write(folder, {"a.py": "1"})
    made = snapshot(folder)
    write(folder, {"a.py": "2"})
    with pytest.raises(HeadraceError, match=r"a\.py changed during the apply"):
        list(contents_of([made], {sha256("1")}))


def test_the_command_knows_each_job_type_that_runs_project_code():
    models, unread = [], [Job]
    while unread:
        unread += (below := unread.pop().__subclasses__())
        models += [each for each in below if each.model_fields["type"].annotation is not str]
    assert len(models) > 10
    for model in models:
        (name,) = model.model_fields["type"].annotation.__args__
        assert bool(RUNS_CODE.search(f"type: {name}".encode())) == model.runs_project_code, name
