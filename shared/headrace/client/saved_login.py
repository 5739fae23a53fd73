"""The sign-in that `headrace login` keeps for later commands, in a private file."""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from headrace.client.errors import Misuse
from headrace.private_paths import login_file


class Login(NamedTuple):
    url: str
    token: str


def load_login() -> Login | None:
    try:
        return Login(**json.loads(login_file().read_bytes()))
    except (FileNotFoundError, PermissionError):  # a container's user may have another's HOME
        return None
    except (ValueError, TypeError):
        raise Misuse(f"{login_file()} is damaged. Delete it, and sign in again") from None


def save_login(login: Login) -> None:
    file = login_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as private:
        json.dump(login._asdict(), private)
    Path(private.name).replace(file)
