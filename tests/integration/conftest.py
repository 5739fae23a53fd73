import tempfile
from pathlib import Path

import pytest

from tests.support.mail import receiving
from tests.support.site import serving

mail = pytest.fixture(receiving, name="mail")
site = pytest.fixture(serving, name="site")


@pytest.fixture(scope="session")
def gate_folder():
    """For a container that tests share: an ordinary user's cannot use a `scratch` made after it."""
    with tempfile.TemporaryDirectory(prefix="headrace-gates-") as name:
        Path(name).chmod(0o755)
        yield Path(name)
