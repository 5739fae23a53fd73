"""Projects in git repositories, and projects that are sent to the api without the command."""

import hashlib
import io
import json
import os
import subprocess
import tarfile

from headrace.snapshots import SnapshotFile, digest_of
from tests.support.api import ok

NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *words):
    settings = ["user.name=Ada", "user.email=ada@example.com", "protocol.file.allow=always"]
    command = ["git", *(word for each in settings for word in ("-c", each)), *words]
    done = subprocess.run(command, cwd=folder, env=os.environ | NO_CONFIG, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


def commit(folder):
    """Commits all that git would track, in a new repository if need be."""
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "--template=")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Work")
    return git(folder, "rev-parse", "HEAD")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def sha256(content):
    return hashlib.sha256(as_bytes(content)).hexdigest()


def listing_of(files):
    return sorted(
        SnapshotFile(name, sha256(text), len(as_bytes(text)), False) for name, text in files.items()
    )


def try_project(api, files, *definitions, listing=None, blobs=None, **query):
    """Applies the definitions as the project `shop`, with a snapshot of these files."""
    listing = listing_of(files) if listing is None else listing
    blobs = {sha256(each): each for each in files.values()} if blobs is None else blobs
    members = {"file/flows.json": json.dumps(definitions), "snapshot": json.dumps(listing)}
    members |= {f"blob/{name}": content for name, content in blobs.items()}
    with tarfile.TarFile(fileobj=(body := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(as_bytes(content))
            archive.addfile(member, io.BytesIO(as_bytes(content)))
    query = {"project": "shop", "snapshot": digest_of(sorted(listing))} | query
    headers = {"Content-Type": "application/x-tar"}
    return api.post("apply", content=body.getvalue(), params=query, headers=headers)


def apply_project(api, files, *definitions, **query):
    """Returns the snapshot's digest."""
    ok(try_project(api, files, *definitions, **query))
    return digest_of(listing_of(files))
