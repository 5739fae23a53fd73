"""A Python package, as a wheel or in a git repository that a site serves."""

import subprocess
import zipfile

BACKEND = """
import os, pathlib, shutil

def build_wheel(to, *_, **__):
    return os.path.basename(shutil.copy(next(pathlib.Path().glob("*.whl")), to))
"""


def write_wheel(folder, name):
    info, path = f"{name}-1.0.dist-info", folder / f"{name}-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", "WORD = 'hello'")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


def serve_repository(site, folder, name):
    """By git's plain protocol, at /NAME.git."""
    folder.mkdir()
    write_wheel(folder, name)
    (folder / "backend.py").write_text(BACKEND)
    (folder / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )
    author = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    commit = [*author, "commit", "--no-gpg-sign", "-m", "All"]
    for step in (["init"], ["add", "."], commit, ["update-server-info"]):
        subprocess.run(["git", *step], cwd=folder, check=True, capture_output=True)
    for file in (folder / ".git").rglob("*"):
        if file.is_file():
            site.on(
                f"/{name}{file.as_posix().removeprefix(f'{folder}/')}", (200, file.read_bytes())
            )
