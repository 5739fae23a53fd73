"""A real OpenID Connect provider, Debian's Glewlwyd, with its own pages for signing in."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import httpx
from joserfc.jwk import RSAKey

from headrace_stack.debian_packages import environment
from tests.support.debian import root_with
from tests.support.ports import free_port
from tests.support.waiting import eventually

CLIENT, SECRET, PASSWORD = "headrace", "the-clients-secret", "a user's password"
SCOPES = ["openid", "email", "profile", "offline_access"]
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
}


class Glewlwyd:
    def __init__(self, http):
        self.http, self.issuer = http, f"{http.base_url}oidc"

    def call(self, method, path, **body):
        return self.http.request(method, path, json=body or None).raise_for_status()

    def add_user(self, name, groups):
        self.call("POST", "user/", username=name, password=PASSWORD, **user(name, groups))

    def change_user(self, name, groups):
        self.call("PUT", f"user/{name}", **user(name, groups))

    def delete_user(self, name):
        self.call("DELETE", f"user/{name}")

    def set_up(self, callback):
        self.call("POST", "auth/", username="admin", password="password")
        users = self.call("GET", "mod/user/database").json()
        users["parameters"]["data-format"]["groups"] = {
            "multiple": True,
            "read": True,
            "write": True,
        }
        self.call("PUT", "mod/user/database", **users)
        self.call("PUT", "mod/user/database/reset")
        for scope in SCOPES[1:]:
            self.call("POST", "scope/", name=scope, password_required=True, scheme={})
        self.call("POST", "mod/plugin/", module="oidc", name="oidc", parameters=oidc(self.issuer))
        self.call(
            "POST",
            "client/",
            client_id=CLIENT,
            name="Headrace",
            confidential=True,
            password=SECRET,
            redirect_uri=[callback],
            authorization_type=["code", "refresh_token"],
            token_endpoint_auth_method=["client_secret_basic"],
        )


def user(name, groups):
    return {"email": f"{name}@example.com", "groups": groups, "scope": [*SCOPES, "g_profile"]}


def oidc(issuer):
    key = RSAKey.generate_key(2048, {"kid": "first", "alg": "RS256"})
    return {
        "iss": issuer,
        "jwks-private": json.dumps({"keys": [key.as_dict(private=True)]}),
        "jwks-show": True,
        "access-token-duration": 3600,
        "introspection-revocation-allowed": True,
        "introspection-revocation-allow-target-client": True,
        "auth-type-code-enabled": True,
        "auth-type-refresh-enabled": True,
        "refresh-token-one-use": "always",
        "pkce-allowed": True,
        "pkce-required": True,
        "allowed-scope": SCOPES,
        "email-claim": "mandatory",
        "claims": [{"name": "groups", "user-property": "groups", "mandatory": True}],
    }


@contextlib.contextmanager
def glewlwyd(callback):
    root, port = root_with("usr/bin/glewlwyd", "glewlwyd"), free_port()
    with tempfile.TemporaryDirectory(prefix="headrace-glewlwyd-") as name:
        folder = Path(name)
        install(root, folder, port)
        command = [root / "usr/bin/glewlwyd", "--config-file", folder / "conf"]
        with (
            subprocess.Popen(command, env=environment(root)) as process,
            httpx.Client(base_url=f"http://127.0.0.1:{port}/api/", trust_env=False) as http,
        ):
            try:
                eventually(lambda: "Glewlwyd started" in (folder / "log").read_text())
                provider = Glewlwyd(http)
                provider.set_up(callback)
                yield provider
            finally:
                process.kill()
                print((folder / "log").read_text())  # pytest shows it if the test fails


def install(root, folder, port):
    """What the package's own installation would do."""
    pages, modules = folder / "pages", root / "usr/lib/glewlwyd"
    # It follows no link out of its folder, and the package links to its libraries.
    lacking = shutil.ignore_patterns("config.json", "jquery.min.js")
    shutil.copytree(root / "usr/share/glewlwyd/webapp", pages, ignore=lacking)
    shutil.copy(root / "usr/share/glewlwyd/templates/config.json", pages)
    jquery = "usr/share/javascript/jquery/jquery.min.js"
    shutil.copy(root_with(jquery, "libjs-jquery") / jquery, pages / "js")
    with contextlib.closing(sqlite3.connect(folder / "db")) as db:
        db.executescript(
            (root / "usr/share/dbconfig-common/data/glewlwyd/install/sqlite3").read_text()
        )
    media_types = ",".join(
        f'{{extension="{end}" mime_type="{kind}"}}' for end, kind in MEDIA_TYPES.items()
    )
    (folder / "log").touch()
    (folder / "conf").write_text(
        f'port={port}\nbind_address="127.0.0.1"\nexternal_url="http://127.0.0.1:{port}"\n'
        'login_url="login.html"\napi_prefix="api"\ncookie_secure=0\nhash_algorithm="SHA512"\n'
        f'log_mode="file"\nlog_level="INFO"\nlog_file="{folder}/log"\n'
        f'static_files_path="{pages}/"\nstatic_files_mime_types=({media_types})\n'
        f'user_module_path="{modules}/user"\nclient_module_path="{modules}/client"\n'
        f'user_auth_scheme_module_path="{modules}/scheme"\nplugin_module_path="{modules}/plugin"\n'
        f'database={{type="sqlite3" path="{folder}/db"}}\n'
    )
