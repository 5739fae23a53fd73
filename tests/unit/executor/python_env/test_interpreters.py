import stat
import sys

from headrace_executor.python_env.interpreters import VERSIONED, copy_installation


def test_a_private_python_is_copied_for_all_to_read_and_without_its_packages(tmp_path, monkeypatch):
    home, copy, library = tmp_path / "home", tmp_path / "copy", f"lib/{VERSIONED}"
    modes = {
        f"bin/{VERSIONED}": 0o700,
        "lib/libpython.so.1": 0o700,
        f"{library}/os.py": 0o600,
        f"{library}/site-packages/headrace.py": 0o600,
    }
    for name, mode in modes.items():
        (home / name).parent.mkdir(0o700, parents=True, exist_ok=True)
        (home / name).touch(mode)
    (home / "lib/libpython.so").symlink_to("libpython.so.1")
    copy.mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "base_prefix", str(home))
        copy_installation(copy)
    found = {str(p.relative_to(copy)): stat.filemode(p.lstat().st_mode) for p in copy.rglob("*")}
    assert found == {
        **dict.fromkeys(("bin", "lib", library), "drwxr-xr-x"),
        **dict.fromkeys((f"bin/{VERSIONED}", "lib/libpython.so.1"), "-rwxr-xr-x"),
        "lib/libpython.so": "lrwxrwxrwx",
        f"{library}/os.py": "-rw-r--r--",
    }
