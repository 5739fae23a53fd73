import hashlib
from pathlib import Path

import pytest

from headrace_executor.errors import JobError
from headrace_executor.python_env.git_branches import refs_in
from headrace_executor.python_env.pins import pins_in, with_secrets
from headrace_executor.python_env.project import read_project
from headrace_executor.python_env.requirement_lines import expanded, local_path

SHOP = '[project]\nname = "shop"\nversion = "1"\n'
NO_PACKAGE = '[tool.poetry]\npackage-mode = false\ndependencies = {a = "*"}'


def project_with(files):
    files = {path: each.encode() if isinstance(each, str) else each for path, each in files.items()}
    digests = {path: hashlib.sha256(data).hexdigest() for path, data in files.items()}
    return read_project(digests, files.get)


@pytest.mark.parametrize(
    ("files", "declared"),
    [
        ({}, []),
        ({"pyproject.toml": "[tool.ruff]\n", "uv.lock": "", "setup.py": ""}, []),
        ({"pyproject.toml": "[tool.ruff]\n", "requirements.txt": ""}, ["requirements.txt"]),
        ({"pyproject.toml": SHOP, "requirements.txt": ""}, ["pyproject.toml", "requirements.txt"]),
        (
            {"pyproject.toml": SHOP, "uv.lock": "", "requirements.txt": ""},
            ["pyproject.toml", "uv.lock"],
        ),
        (
            {"pyproject.toml": SHOP, "pdm.lock": "", "requirements.txt": ""},
            ["pyproject.toml", "pdm.lock"],
        ),
        (
            {"pyproject.toml": NO_PACKAGE, "poetry.lock": "", "requirements.txt": ""},
            ["requirements.txt"],
        ),
    ],
)
def test_a_projects_files_decide_whether_it_has_an_environment(files, declared):
    assert project_with(files).declared_in == declared


def test_another_tools_lock_gives_each_platform_its_version_and_each_branch_its_commit():
    lock = """package = [
        {name = "a", version = "1.0", markers = {main = "python_version < '3.11'"}},
        {name = "a", version = "2.0", marker = "python_version >= '3.11'"},
        {name = "b", version = "1", git = "git@host:b.git", revision = "abc", subdirectory = "py"},
    ]"""
    found = project_with({"pyproject.toml": SHOP, "pdm.lock": lock}).other_lock
    assert found.constraints == [
        "a>=1.0,<=2.0",
        "a==1.0 ; python_version < '3.11'",
        "a==2.0 ; python_version >= '3.11'",
    ]
    assert found.commits == ["b @ git+ssh://git@host/b.git@abc#subdirectory=py"]


def test_requirements_files_are_read_as_people_save_them():
    files = {
        "requirements.txt": "\ufeffa==1 # why\r\n-r needs/base.txt\r\nb \\\r\n --hash=sha256:0\r\n",
        "needs/base.txt": "-r../requirements.txt\n-f ../wheels\n-c held.txt\n-e .\n".encode(
            "utf-16"
        ),
    }
    assert [" ".join(line.split()) for line in project_with(files).lines] == [
        "a==1",
        "--find-links wheels",
        "--constraint needs/held.txt",
        "-e .",
        "b --hash=sha256:0",
    ]


@pytest.mark.parametrize(
    ("files", "error"),
    [
        ({"requirements.txt": "-r more.txt"}, 'requirements.txt includes "more.txt", which is not'),
        ({"pyproject.toml": "[project"}, "pyproject.toml is not valid TOML: .*end of document"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(files, error):
    with pytest.raises(JobError, match=error):
        project_with(files)


def test_only_a_change_that_can_change_the_packages_changes_the_inputs():
    files = {
        "pyproject.toml": SHOP,
        "requirements.txt": "-f wheels",
        "wheels/a.whl": "",
        "a.py": "",
    }

    def differs(**changes):
        return project_with(files | changes).inputs != project_with(files).inputs

    assert not differs(**{"a.py": "new", "requirements-dev.txt": "pytest"})
    assert not differs(**{"pyproject.toml": SHOP.replace('"1"', '"2"') + "[tool.ruff]"})
    assert differs(**{"pyproject.toml": SHOP + 'dependencies = ["a"]'})
    assert differs(**{"wheels/a.whl": "new"})


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": SHOP + '[tool.setuptools.packages.find]\nwhere = ["lib"]'},
        {"pyproject.toml": SHOP + '[tool.setuptools.package-dir]\nshop = "lib/shop"'},
        {"pyproject.toml": SHOP + '[tool.hatch.build.targets.wheel]\npackages = ["lib/shop"]'},
        {"pyproject.toml": SHOP + '[tool.poetry]\npackages = [{include = "shop", from = "lib"}]'},
        {"pyproject.toml": SHOP + '[tool.uv.build-backend]\nmodule-root = "lib"'},
        {"requirements.txt": "-e .", "setup.cfg": "[options]\npackage_dir =\n  =lib"},
        {"requirements.txt": ".", "setup.py": "setup(version=read(), package_dir={'': 'lib'})"},
    ],
)
def test_each_build_backend_says_where_imports_start(files):
    own = project_with(files | {"lib/shop/__init__.py": ""}).own
    assert own.search_paths["PYTHONPATH"][:2] == ["lib", "."]


def test_src_is_where_imports_start_unless_it_is_a_package_itself():
    files = {"src/logging.py": ""}
    assert project_with(files).own.search_paths == {"PYTHONPATH": ["src", "."]}
    assert project_with(files | {"src/__init__.py": ""}).own.search_paths == {"PYTHONPATH": ["."]}


def test_members_and_editable_sources_are_the_projects_own():
    top = f"""{SHOP}
[tool.uv.workspace]
members = ["packages/*"]
exclude = ["packages/old"]
[tool.uv.sources]
near = {{path = "near", editable = true}}
built = {{path = "built"}}
"""
    folders = ("packages/a", "packages/a/tests/b", "packages/old", "near", "built")
    files = {f"{folder}/pyproject.toml": SHOP for folder in folders} | {"pyproject.toml": top}
    assert project_with(files).own_folders == [".", "packages/a", "near"]


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("pandas[excel]>=2 ; os_name == 'a/b'", None),
        ("a @ https://host/a.whl", None),
        ("git+https://host/a.git", None),
        ("--index-url https://host/simple", None),
        ("a-1-py3-none-any.whl", "a-1-py3-none-any.whl"),
        ("-e .[extra]", "."),
        ("-e libs/a  ; os_name == 'posix'", "libs/a"),
        ("a[b] @ file:wheels/a%2B1.whl --hash=sha256:0", "wheels/a+1.whl"),
        ("a @ file:///${PROJECT_ROOT}/libs/a", "libs/a"),
        ("a @ file:///opt/a.whl", "/opt/a.whl"),
    ],
)
def test_a_line_names_a_local_path(line, path):
    assert local_path(line) == path


def test_pins_hold_no_login_and_no_path_of_the_machine_and_get_their_logins_back():
    given = [
        expanded("a @ https://me:${TOKEN}@host/a.whl?key=${KEY}", {"TOKEN": "p/w", "KEY": "k"})
    ]
    assert given == ["a @ https://me:p%2Fw@host/a.whl?key=k"]
    printed = """\
-e .
a @ https://me:****@host/a.whl?key=k \\
    --hash=sha256:0
b @ file:///work/wheels/b.whl ; os_name == 'posix' \\
    --hash=sha256:1
"""
    pins = pins_in(printed, Path("/work"), ["."], given)
    assert pins == ["a @ https://host/a.whl --hash=sha256:0", "./wheels/b.whl ; os_name == 'posix'"]
    assert with_secrets(pins, given)[0] == f"{given[0]} --hash=sha256:0"
    with pytest.raises(JobError, match=r'use \$\{TOKEN\}. Set it in "install_env"'):
        expanded("https://${TOKEN}@host", {})


def test_only_a_git_reference_that_can_move_is_looked_up():
    lines = [
        "a @ git+https://host/a.git@feature/x#subdirectory=a",
        "git+ssh://git@host/b.git ; os_name == 'posix'",
        f"git+https://host/c.git@{'0' * 40}",
    ]
    assert refs_in(lines) == [("https://host/a.git", "feature/x"), ("ssh://git@host/b.git", "HEAD")]
