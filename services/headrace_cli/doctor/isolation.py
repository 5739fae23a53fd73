"""Checks what the jobs of this machine's executor can read."""

import os
import sys
from collections.abc import Iterator

import httpx
from prometheus_client.parser import text_string_to_metric_families

from headrace.local_stack import Stack
from headrace_cli.doctor.findings import Finding
from headrace_executor.isolation.landlock import left_open, usable_abi

SUBJECT = "isolation"
TIMEOUT = 15.0


def isolation(stack: Stack | None) -> Iterator[Finding]:
    if sys.platform != "linux":
        return
    kernel = usable_abi()
    may_sudo = os.environ.get("HEADRACE_ALLOW_SUDO", "").lower() in ("1", "true", "yes", "on")
    try:
        abi = abi_of(stack["probes"]["executor-default"]) if stack else 0 if may_sudo else kernel
    except (httpx.HTTPError, LookupError):
        yield Finding("warning", SUBJECT, "the executor does not say", "Read its log.")
    else:
        yield from judged(abi, kernel, as_root=os.geteuid() == 0)


def abi_of(probes: str) -> int:
    text = httpx.get(f"{probes}/metrics", timeout=TIMEOUT, trust_env=False).text
    metrics = {family.name: family.samples for family in text_string_to_metric_families(text)}
    return int(metrics["headrace_executor_landlock_abi"][0].value)


def judged(abi: int, kernel: int, *, as_root: bool) -> Iterator[Finding]:
    if not abi:
        why = "HEADRACE_ALLOW_SUDO is set" if kernel else "this kernel has no usable Landlock"
        reach = "its workspace's other jobs and every installed requirement"
        reach += "" if as_root else ", and the stack's data, its key and your login"
        text = f"{why}, so workspaces take turns at the executor. A job can read {reach}"
        cure = "Unset it" if kernel else "Use Linux 5.19 or newer, with Landlock turned on"
        yield Finding("warning", SUBJECT, text, f"{cure}, or give each workspace its own machine.")
        return
    yield Finding("ok", SUBJECT, "jobs are kept from each other, and from Headrace's data")
    if gaps := left_open(abi):
        text = f"with version {abi} of Landlock, a job can still {', and '.join(gaps)}"
        yield Finding("note", SUBJECT, text, "A newer Linux closes that.")
    if not as_root:
        text = "jobs run as you, so they can read your other files, such as ~/.ssh"
        advice = "Name those in HEADRACE_HIDDEN, or run Headrace as a user of its own."
        yield Finding("note", SUBJECT, text, advice)
