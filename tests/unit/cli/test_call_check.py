"""`validate` finds a `call` that cannot work, by reading the project's source."""

import json

import pytest

from headrace.client.apply.gather import gather
from headrace_cli.validation.code import check_code

FILES = {
    "headrace.yaml": "kind: Project\nname: shop\ndefinitions: w.json",
    "shop/__init__.py": "from .extract import orders as fetch\nfrom .starred import *\n1 / 0",
    "shop/extract.py": """
import functools
from pandas import read_csv
def orders(day, *, limit=10): ...
async def anything(day, **more): ...
def positional(day, /): ...
@functools.cache
def wrapped(day): ...
made = functools.partial(orders, day=1)
try:
    def either(a): ...
except ImportError:
    def either(b): ...
class Loader:
    @staticmethod
    def run(day): ...
""",
    "shop/starred.py": "from . import *\ndef starred(): ...",
    "shop/lazy.py": "def __getattr__(name): ...",
    "shop/broken.py": "def run():\n    return (\n",
    "shop/fast.cpython-311-x86_64-linux-gnu.so": "",
    "src/tools/clean.py": "def run(): ...",
}


@pytest.fixture
def found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    def found(call, given="", **keys):
        job = {"name": "a", "type": "python", "call": call, "with": dict.fromkeys(given.split(), 1)}
        flow = {"kind": "Workflow", "name": "w", "jobs": [job | keys]}
        (tmp_path / "w.json").write_text(json.dumps(flow))
        gathered = gather(["w.json"])
        loaded = gathered.load()
        assert not loaded.problems
        return [str(each) for each in check_code(loaded.documents, gathered.project)]

    return found


@pytest.mark.parametrize(
    ("call", "given"),
    [
        ("shop.extract:orders", "day"),
        ("shop:fetch", "day limit"),
        ("shop:starred", ""),
        ("shop.extract:anything", "day other"),
        ("shop.extract:wrapped", "other"),
        ("shop.extract:made", ""),
        ("shop.extract:either", "b"),
        ("shop.extract:read_csv", "filepath_or_buffer"),
        ("shop.extract:Loader.run", "day"),
        ("shop.lazy:whatever", ""),
        ("shop.fast:run", ""),
        ("tools.clean:run", ""),
        ("json:dumps", "obj"),
    ],
)
def test_a_call_that_may_work_has_no_problem(found, call, given):
    assert found(call, given) == []


@pytest.mark.parametrize(
    ("call", "given", "said"),
    [
        ("shop.extrct:orders", "day", 'no module "shop.extrct". Did you mean "shop.extract"?'),
        ("shpo.extract:orders", "day", 'Did you mean "shop"?'),
        ("tools.nope:run", "", 'no module "tools.nope"'),
        ("shop.extract:order", "day", 'shop/extract.py has no "order". Did you mean "orders"?'),
        ("shop:nope", "", 'shop/__init__.py has no "nope"'),
        ("shop.extract:orders", "dya", 'gives "dya", which orders() does not take. Did you mean'),
        ("shop.extract:orders", "limit", 'gives no "day", which orders() needs'),
        ("shop.extract:positional", "", "only by position"),
        ("shop.broken:run", "", "shop/broken.py:2: a job calls this module, which has a syntax"),
    ],
)
def test_a_call_that_cannot_work_is_one_problem(found, call, given, said):
    (problem,) = found(call, given)
    assert said in problem and "note: " not in problem


def test_the_signature_of_a_function_that_is_exported_again_is_checked(found, tmp_path):
    (tmp_path / "shop/__init__.py").write_text("from shop.extract import orders as fetch")
    (problem,) = found("shop:fetch")
    assert 'gives no "day"' in problem


def test_a_module_that_a_package_may_bring_is_never_refused(found, tmp_path):
    assert found("acme.jobs:run", requirements=["acme==1"]) == []
    assert "note: " in found("yaml:dump", requirements=["PyYAML"])[0]
    (tmp_path / "requirements.txt").write_text("scikit-learn\ntools-extra\n")
    assert "note: " in found("sklearn:show_versions")[0]
    assert "note: " in found("tools.extra:run")[0]
    assert "note: " not in found("shop.nope:run")[0]
    (tmp_path / "headrace.yaml").unlink()
    assert "Put a headrace.yaml beside the code" in found("shop.extract:orders")[0]


def test_a_module_that_the_snapshot_would_lack_cannot_be_called(found, tmp_path):
    (tmp_path / "headrace.yaml").write_text(FILES["headrace.yaml"] + "\nexclude: [tools/]")
    assert '"exclude" leaves it out' in str(found("tools.clean:run"))
    (tmp_path / ".gitignore").write_text("lazy.py")
    assert "git ignores it" in str(found("shop.lazy:run"))
