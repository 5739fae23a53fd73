"""An image in a registry, which a test's web server plays."""

import gzip
import hashlib
import json
import platform

MEDIA = "application/vnd.oci.image."
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def publish(site, name, layer, annotations=None, **config):
    """`name` is NAME:TAG, and `layer` a tar's bytes. Gives the image's whole name."""
    repository, _, tag = name.partition(":")

    def blob(kind, data):
        site.on(f"/v2/{repository}/blobs/{digest(data)}", (200, data))
        return {"mediaType": MEDIA + kind, "digest": digest(data), "size": len(data)}

    described = {
        "architecture": ARCHITECTURES[platform.machine()],
        "os": "linux",
        "config": config,
        "rootfs": {"type": "layers", "diff_ids": [digest(layer)]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{MEDIA}manifest.v1+json",
        "config": blob("config.v1+json", json.dumps(described).encode()),
        "layers": [blob("layer.v1.tar+gzip", gzip.compress(layer, 1, mtime=0))],
        "annotations": annotations or {},
    }
    body = json.dumps(manifest).encode()
    headers = {"Content-Type": manifest["mediaType"], "Docker-Content-Digest": digest(body)}
    site.on("/v2/", (200, "{}"))
    for reference in (tag, digest(body)):
        site.on(f"/v2/{repository}/manifests/{reference}", (200, body, headers))
    return f"{site.url.removeprefix('http://')}/{name}"
