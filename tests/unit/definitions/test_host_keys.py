import asyncssh
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace.checks.validation import check
from headrace.definitions.catalog import Catalog
from headrace.definitions.parsing.loader import load
from headrace.definitions.sections.host_keys import fingerprints


@pytest.mark.parametrize("family", ["ssh-ed25519", "ecdsa-sha2-nistp384", "ssh-rsa"])
def test_every_form_of_a_key_gives_its_fingerprint(family):
    key = asyncssh.generate_private_key(family)
    public, fingerprint = key.export_public_key().decode().strip(), key.get_fingerprint()
    for text in (
        f"{public} root@box",
        f"# box:22 SSH-2.0\r\n[box]:2222 {public}\r\n",
        f"256 {fingerprint} root@box (ED25519)",
        f"{fingerprint}=",
    ):
        assert fingerprints(text) == {fingerprint}
    assert fingerprints(f"@revoked box {public}") == set()


@settings(derandomize=True, max_examples=100)
@given(st.text("Aa0+/= \n", max_size=90))
def test_any_text_is_read_without_a_fault(text):
    assert len(fingerprints(f"ssh-rsa {'A' * 44}{text}")) <= 1


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("host: me@box, password: p", "a name or an address alone"),
        ("host: 'box:22', password: p", "a name or an address alone"),
        ("host: box", 'needs "key" or "password"'),
        ("host: '::1', key: ~/.ssh/id_rsa", "not a path"),
    ],
)
def test_a_node_that_could_never_work_is_refused(keys, cause):
    text = f"{{kind: Node, name: n, user: u, host_key: 'SHA256:{'A' * 43}', {keys}}}"
    [problem] = check(load(text, "f").documents, Catalog())
    assert cause in problem.message
