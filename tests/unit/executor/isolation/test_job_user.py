import pytest

from headrace_executor.isolation.job_user import JobUser


@pytest.mark.parametrize(
    ("is_owner", "mode", "can"), [(True, 0o700, True), (False, 0o755, False), (False, 0o777, True)]
)
def test_a_separate_user_can_write_to_its_own_folders_and_to_everyones(
    tmp_path, is_owner, mode, can
):
    user, folder = JobUser(), tmp_path / "folder"
    folder.mkdir()
    folder.chmod(mode)
    user.is_separate, user.uid = True, folder.stat().st_uid + (not is_owner)
    assert user.can_write(folder) is can


@pytest.mark.parametrize("is_separate", [True, False])
def test_no_user_can_write_to_a_folder_that_is_not_there(tmp_path, is_separate):
    user = JobUser()
    user.is_separate, user.uid = is_separate, tmp_path.stat().st_uid
    assert (user.can_write(tmp_path), user.can_write(tmp_path / "gone")) == (True, False)
