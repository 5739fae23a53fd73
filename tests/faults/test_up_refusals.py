"""Folders and ports that `up` cannot use."""

import pytest

from headrace_stack.data_folder import SavedState, save_state
from tests.faults.up_process import Up


def refusal(data, **options):
    with Up(data, **options) as up:
        return up.refusal()


def test_data_of_another_major_version_of_postgres(tmp_path):
    save_state(tmp_path, SavedState())
    (tmp_path / "postgres/data").mkdir(parents=True)
    (tmp_path / "postgres/data/PG_VERSION").write_text("10\n")
    assert "was written by Postgres 10, and this machine has" in refusal(tmp_path)


@pytest.mark.parametrize("content", [None, "{"])
def test_a_database_whose_key_is_lost_gets_no_new_one(tmp_path, content):
    (tmp_path / "postgres/data").mkdir(parents=True)
    if content:
        (tmp_path / "secrets.json").write_text(content)
    assert "secrets.json is missing or damaged" in refusal(tmp_path)


def test_a_folder_that_anyone_can_write_to(tmp_path):
    tmp_path.chmod(0o777)
    assert "is open to another user" in refusal(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_file_in_place_of_a_folder(tmp_path):
    (tmp_path / "file").touch()
    assert "is a file" in refusal(tmp_path / "file")
