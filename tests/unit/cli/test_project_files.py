"""Which files a command line stands for: a project's definitions, and the code that they name."""

import subprocess
from pathlib import Path

import pytest

from headrace.checks.validation import check
from headrace.client.apply.gather import gather
from headrace.client.apply.project_snapshot import project_snapshot
from headrace.client.apply.source import source_for
from headrace.client.errors import Invalid, Misuse
from headrace.definitions.parsing.documents import CodeFile
from headrace.portability.definition_files import load_all

PROJECT = "kind: Project\nname: shop\ndefinitions: [workflows/]\n"


def flow(name="w", job="type: bash, script: 'true'"):
    return f"kind: Workflow\nname: {name}\njobs:\n  - {{name: a, {job}}}\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in files.items():
            file = tmp_path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)

    return write


@pytest.fixture
def shop(write):
    write(
        {
            "headrace.yaml": PROJECT,
            "workflows/a.yaml": flow("a"),
            "workflows/more/b.yml": flow("b"),
            "workflows/script.py": "raise SystemExit('never run at apply')",
            "docker-compose.yaml": "services: {}",
            "web/package.json": "{}",
        }
    )


def git(*words):
    subprocess.run(["git", *words], check=True, capture_output=True)


def names(*paths, values=None):
    return [file.name for file in gather(list(paths), values).files]


def problems(*paths, values=None):
    gathered = gather(list(paths), values)
    loaded = gathered.load()
    found = gathered.problems + loaded.problems + check(loaded.documents, None)
    return [str(each) for each in found if not each.note]


def text_of(*paths):
    return gather(list(paths)).load().documents[0].definition.jobs[0].script


def test_a_project_gives_only_what_its_definitions_name(shop, monkeypatch):
    both = ["workflows/a.yaml", "workflows/more/b.yml"]
    assert names(".") == names("headrace.yaml") == names("workflows") == both
    assert names("workflows/more") == names("workflows/more/b.yml") == both[1:]
    assert gather(["workflows/a.yaml"]).project.model.name == "shop"
    with pytest.raises(Misuse, match="web holds none of the definitions"):
        names("web")
    monkeypatch.chdir("web")
    assert names(".") == names("..") == [f"../{each}" for each in both]


def test_any_part_of_a_project_has_its_source_and_only_the_whole_is_pruned(shop):
    whole, part = gather(["workflows"]).project, gather(["workflows/a.yaml"]).project
    source = source_for(whole, ["workflows"], None, prune=True)
    assert source.endswith(str(Path.cwd()))
    assert source_for(part, ["workflows/a.yaml"], None, prune=False) == source
    with pytest.raises(Misuse, match="needs the whole project"):
        source_for(part, ["workflows/a.yaml"], "named", prune=True)


def test_a_file_that_the_project_does_not_list_stands_apart_from_it(shop, write):
    write({"export.yaml": flow()})
    assert gather(["export.yaml"]).project is None
    with pytest.raises(Misuse, match=r"export\.yaml is not among the definitions"):
        names(".", "export.yaml")


def test_a_headrace_yaml_of_ordinary_definitions_is_read_as_one_of_its_folders_files(write):
    write({"headrace.yaml": flow("a") + "---\n" + flow("b"), "other.yaml": flow("c")})
    assert names(".") == ["headrace.yaml", "other.yaml"]
    assert gather(["other.yaml"]).project is None
    assert problems(".") == []


def test_a_project_is_not_read_as_part_of_the_folder_above_it_nor_claims_another_repository(write):
    write({"shop/headrace.yaml": PROJECT, "shop/workflows/a.yaml": flow(), "shop/x/.git/HEAD": ""})
    write({"shop/x/w.yaml": flow()})
    with pytest.raises(Misuse, match="shop is a project of its own"):
        names(".")
    assert names("shop/x") == ["shop/x/w.yaml"]


def test_patterns_and_folders_leave_out_values_and_what_git_ignores(shop, write):
    git("init")
    write({"headrace.yaml": PROJECT.replace("]", ", '**/*.flow.yaml']"), ".gitignore": "mine.yaml"})
    write(
        {name: flow() for name in ("x/y/z.flow.yaml", ".venv/z.flow.yaml", "workflows/mine.yaml")}
    )
    write({"workflows/prod.yaml": "region: eu", "x/a.flow.yaml": flow(), "x/.gitignore": "a.*"})
    found = names(".", values="workflows/prod.yaml")
    assert found == ["workflows/a.yaml", "workflows/more/b.yml", "x/y/z.flow.yaml"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (PROJECT.replace("workflows/", "flows/"), ':3: "flows" in "definitions" cannot be read'),
        (PROJECT.replace("workflows/", "'*.py'"), "matches no YAML"),
        (PROJECT.replace("workflows/", "../w"), "must stay within the folder"),
        (PROJECT.replace("workflows/", ""), "must not be empty"),
        (PROJECT.replace("definitions", "definitons"), 'Did you mean "definitions"?'),
        (PROJECT.replace("Project", "project"), ':1: "kind" of'),
        (PROJECT.replace("]", ""), "headrace.yaml:"),
        ("kind: Project\nname: shop", 'project "shop" needs "definitions"'),
        (PROJECT + "---\n" + flow(), ":5: headrace.yaml holds only the Project"),
    ],
)
def test_a_mistake_in_headrace_yaml_never_makes_every_file_a_definition(shop, write, text, said):
    write({"headrace.yaml": text})
    with pytest.raises(Misuse) as raised:
        names(".")
    assert said in str(raised.value)


def test_a_project_in_another_file_is_told_where_it_belongs(write):
    write({"project.yaml": PROJECT})
    assert "belongs in a file called headrace.yaml" in problems(".")[0]


def test_a_path_starts_from_the_project_or_else_from_its_own_file(write):
    write({"workflows/w.yaml": flow(job="type: bash, path: ./bin/a.sh")})
    write({"bin/a.sh": "echo top", "workflows/bin/a.sh": "echo beside"})
    assert text_of("workflows/w.yaml") == "echo beside"
    write({"headrace.yaml": PROJECT})
    assert text_of("workflows/w.yaml") == "echo top"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_text(write, encoding):
    write({"headrace.yaml": PROJECT.replace("\n", "\r\n").encode(encoding)})
    write({"workflows/w.yaml": flow(job="type: bash, path: a.sh").encode(encoding)})
    write({"a.sh": "echo é\r\necho b\r\n".encode(encoding)})
    assert text_of(".") == "echo é\necho b\n"


@pytest.mark.parametrize("in_project", [False, True])
@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("../key", "must stay within the folder"),
        ("/etc/hostname", "must stay within the folder"),
        ("outside.sh", "leads out of the folder"),
        (".env", "may hold secrets"),
        ("sub/.env.prod", "may hold secrets"),
        ("env.sh", "may hold secrets"),
        (".git/config", "may hold secrets"),
        ("values.txt", "may hold secrets"),
        ("private/a.sh", "is ignored by git"),
        ("linked.sh", "is ignored by git"),
        ("sub/repot.sh", 'does not exist. Did you mean "sub/report.sh"?'),
        ("sub", "is a folder"),
        ("empty.sh", "is an empty file"),
        ("latin.sh", "is not UTF-8 text on line 2"),
        ("'sub\\report.sh'", "backslash"),
        ("'${day}.sh'", "cannot hold a reference"),
        ("sub/report.sh, script: other", 'holds other code than its "script"'),
        ("sub/report.sh, use: s", 'has both "path" and "use"'),
    ],
)
def test_a_path_that_cannot_be_used_is_one_problem_at_its_line(write, path, said, in_project):
    secret = dict.fromkeys(["key", "r/.env", "r/sub/.env.prod", "r/private/a.sh"], "hunter2")
    write(secret | {"r/.gitignore": "private/", "r/sub/report.sh": "true", "r/values.txt": "{}"})
    write({"r/empty.sh": "\n", "r/latin.sh": b"#\n\xe9"})
    write({"r/w.yaml": flow(job=f"type: bash, path: {path}")})
    write({"r/headrace.yaml": PROJECT.replace("workflows/", "w.yaml")} if in_project else {})
    git("init", "r")
    for link, target in {"outside": "../key", "env": ".env", "linked": "private/a.sh"}.items():
        Path(f"r/{link}.sh").symlink_to(target)
    (problem,) = problems("r/w.yaml", values="r/values.txt")
    assert problem.startswith("r/w.yaml:4: ") and said in problem
    assert "hunter2" not in str(gather(["r/w.yaml"], "r/values.txt").code)


def test_a_mistake_in_a_template_names_the_line_of_its_own_file(write):
    script = "kind: Script\nname: s\nlanguage: sql\npath: sql/s.sql\n---\n"
    write({"w.yaml": script + flow(job="type: query, connection: dw, path: sql/a.sql")})
    write({"sql/a.sql": "select\r\n\r\n${jobs.nope.output}", "sql/s.sql": "\nselect #{1 +}"})
    found = problems("w.yaml")
    assert [each.split(": ")[0] for each in found] == ["sql/s.sql:2", "sql/a.sql:3"]


def test_a_file_counts_towards_the_limit_for_each_job_that_names_it():
    jobs = "".join(f"  - {{name: j{n}, type: bash, path: a.sh}}\n" for n in range(17))
    code = {"a.sh": CodeFile("a.sh", "#" * 2**20)}
    (problem,) = load_all([((flow() + jobs).encode(), "w.yaml")], code=[code]).problems
    assert "more than 16 MiB" in problem.message


def test_a_member_of_a_uv_workspace_is_refused_until_it_has_its_versions(write):
    workspace = '[tool.uv.workspace]\nmembers = ["apps/*"]\nexclude = ["apps/apart"]'
    write({"pyproject.toml": workspace, "uv.lock": ""})
    own = {"headrace.yaml": PROJECT, "workflows/a.yaml": flow(), "pyproject.toml": "[project]"}
    for folder in ("apps/shop", "apps/apart", "other"):
        write({f"{folder}/{name}": text for name, text in own.items()})
    with pytest.raises(Invalid, match=r"uv\.lock is outside its folder.*uv export"):
        project_snapshot(gather(["apps/shop"]).project, None)
    write({"apps/shop/requirements.txt": "a==1"})
    for folder in ("apps/shop", "apps/apart", "other"):
        assert project_snapshot(gather([folder]).project, None).files
