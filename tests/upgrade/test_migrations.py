from hashlib import sha256
from pathlib import Path

from headrace.store import migrations

RELEASED = {
    "0001_initial.py": "e54b841fbb73e73d5b0b4420af64de0a33af87b99e2ddfe335bffc16fda44c49",
}


def test_a_released_migration_never_changes():
    folder = Path(migrations.__file__).with_name("versions")
    found = {name: sha256((folder / name).read_bytes()).hexdigest() for name in RELEASED}
    assert found == RELEASED, "installations have run these: add a migration (CONTRIBUTING.md)"
