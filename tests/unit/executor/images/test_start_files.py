"""The files that start a script in an image, run here by this machine's own shell."""

import random
import subprocess
import sys

from headrace_executor.images.start_files import WORK, start_files
from headrace_executor.python_env.index_logins import Requirements
from headrace_executor.scripts.script_output import failure
from tests.support.packages import write_wheel

TRICKY = ["'", '"', "$(false)", "`false`", "\\", "\n", " ", "é", "$HOME", "*", "{}", "-n"]


def run(folder, script, args=(), env=None, stdin=None, image=None, **more):
    for name, text in start_files(
        "bash", ["-c", script, "job", *args], env or {}, stdin, **more
    ).items():
        (folder / name).write_text(text)
    argv, image = (
        ["/bin/sh", folder / "start.sh", folder],
        {"PATH": "/usr/bin:/bin"} | (image or {}),
    )
    return subprocess.run(argv, cwd=folder, env=image, capture_output=True, text=True)


def test_any_text_reaches_the_script_as_it_is(tmp_path):
    pick = random.Random(17)
    texts = ["".join(pick.choices(TRICKY, k=8)) for _ in range(20)]
    env = dict(zip(("job", "status", "others", "name"), texts, strict=False))
    script = 'printf "%s\\0" "$job" "$status" "$others" "$name" "$@"; cat; exit 3'
    done = run(tmp_path, script, texts[4:-1], env, texts[-1])
    assert (done.returncode, done.stdout.split("\0"), done.stderr) == (3, texts, "")


def test_the_images_variables_hold_and_the_projects_folders_go_first(tmp_path):
    script, paths = 'echo "$HOME $LANG $PYTHONPATH"', {"PYTHONPATH": [".", "src"]}
    image = {"HOME": "/usr", "LANG": "C", "PYTHONPATH": "/app"}
    said = run(tmp_path, script, image=image, search_paths=paths).stdout
    assert said == f"/usr C {WORK}:{WORK}/src:/app\n"
    said = run(tmp_path, script, image={"HOME": "/nonexistent"}, search_paths=paths).stdout
    assert said == f"{tmp_path} C.UTF-8 {WORK}:{WORK}/src\n"


def test_the_script_can_be_interrupted(tmp_path):
    done = run(tmp_path, "trap 'echo interrupted' INT; kill -INT $$")
    assert done.stdout == "interrupted\n"


def test_the_log_names_what_pip_installed(tmp_path):
    wheels = [str(write_wheel(tmp_path, name, version="1.2")) for name in ("one", "two")]
    packages = Requirements(["--no-index", *wheels], {}, "", [], [])
    for name, text in start_files("python", ["-c", "import one"], {}, None, packages).items():
        (tmp_path / name).write_text(text)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "image"], check=True)
    image = {"PATH": f"{tmp_path}/image/bin:/usr/bin:/bin", "TMPDIR": str(tmp_path)}
    argv = ["/bin/sh", tmp_path / "start.sh", tmp_path]
    done = subprocess.run(argv, cwd=tmp_path, env=image, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert "Packages from requirements: one==1.2 two==1.2\n" in done.stderr
    assert "one==" not in failure(3, done.stderr.splitlines(), "job.py")
