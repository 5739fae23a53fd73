"""The three places that files can be in, as a test fills and inspects them."""

import os
import time
from urllib.parse import quote

from tests.support.api import ok

KINDS = ("uploaded", "s3", "sftp")


class Folder:
    """An empty folder whose path is `root`. Names are relative to it."""

    root = ""

    def path(self, name=""):
        return self.root + name

    def read_all(self):
        return {name: self.get(name) for name in self.names()}


class UploadedFolder(Folder):
    """The top of the workspace's files, so a name has one folder at most."""

    kind = "uploaded"

    def __init__(self, api):
        self._api = api

    def put(self, name, data, age=None):
        ok(self._api.put(f"files/{quote(name)}", content=data))

    def get(self, name):
        return self._api.get(f"files/{quote(name)}").raise_for_status().content

    def remove(self, name):
        ok(self._api.delete(f"files/{quote(name)}"))

    def names(self):
        names, params = [], {"limit": 1000}
        while params.get("cursor", True):
            page = ok(self._api.get("files", params=params))
            names += [each["name"] for each in page["items"]]
            params["cursor"] = page["next"]
        return names


class S3Folder(Folder):
    kind = "s3"

    def __init__(self, s3, name):
        self.server, self.bucket, self.root = s3, name, f"s3://{name}/"
        s3.client.create_bucket(Bucket=name)

    def connection(self, **keys):
        login = {"user": "the-key", "password": "s3cr3t-key"}
        url = {"url": self.root, "options": {"endpoint": self.server.endpoint}}
        return {"kind": "Connection", "name": "lake"} | url | login | keys

    def put(self, name, data, age=None):
        self.server.client.put_object(Bucket=self.bucket, Key=name, Body=data)

    def get(self, name):
        return self.server.client.get_object(Bucket=self.bucket, Key=name)["Body"].read()

    def remove(self, name):
        self.server.client.delete_object(Bucket=self.bucket, Key=name)

    def names(self):
        return self.server.keys(self.bucket)


class SftpFolder(Folder):
    kind = "sftp"

    def __init__(self, sshd, name):
        self.server, self.folder = sshd, sshd.home / name
        self.root = f"sftp://127.0.0.1:{sshd.relay.server_address[1]}/~/{name}/"
        self._make(self.folder)

    def connection(self, **keys):
        """Its files count as whole at once, unless `options` says otherwise."""
        node = self.server.node()
        login = {key: node[key] for key in ("user", "key", "host_key")}
        url = {"url": self.root, "options": {"quiet_for": "0s"}}
        return {"kind": "Connection", "name": "partner"} | url | login | keys

    def put(self, name, data, age=None):
        """`age` is in seconds."""
        self._make((file := self.folder / name).parent)
        file.write_bytes(data.encode() if isinstance(data, str) else data)
        os.chown(file, self.server.home.stat().st_uid, -1)
        if age is not None:
            os.utime(file, (time.time() - age,) * 2)

    def get(self, name):
        return (self.folder / name).read_bytes()

    def remove(self, name):
        (self.folder / name).unlink()

    def names(self):
        files = (each for each in self.folder.rglob("*") if each.is_file())
        return sorted(str(each.relative_to(self.folder)) for each in files)

    def _make(self, folder):
        if not folder.exists():
            self._make(folder.parent)
            folder.mkdir()
            os.chown(folder, self.server.home.stat().st_uid, -1)


def folder_in(kind, request, api):
    """The workspace gets a connection for it: `lake` on S3, and `partner` on SFTP."""
    if kind == "uploaded":
        return UploadedFolder(api)
    make, server = (S3Folder, "s3_server") if kind == "s3" else (SftpFolder, "sftp_server")
    folder = make(request.getfixturevalue(server), api.workspace)
    api.apply(folder.connection())
    return folder
