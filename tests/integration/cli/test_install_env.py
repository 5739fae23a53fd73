from tests.support.snapshots import write

PROJECT = """
kind: Project
name: shop
definitions: [w.yaml]
install_env: {INDEX_USER: ci, INDEX_TOKEN: "${secret.index}", OTHER_PASSWORD: hunter2}
"""
WORKFLOW = """
kind: Workflow
name: w
jobs:
  - {name: a, type: bash, script: "true", install_env: {INDEX_USER: own}}
  - {name: b, type: approval}
"""


def test_a_projects_install_env_reaches_its_script_jobs_with_secrets_checked_and_sealed(
    api, headrace
):
    write(headrace.folder, {"headrace.yaml": PROJECT, "w.yaml": WORKFLOW})
    refused = headrace("apply", ".", status=1).stderr
    assert 'w.yaml:5: "install_env" of job "a" reads the secret "index", which does' in refused
    api.secret("index", "token")
    headrace("apply", ".")
    exported = api.get("export").text
    assert "INDEX_USER: own" in exported and "${secret.index}" in exported
    assert "OTHER_PASSWORD" in exported and "hunter2" not in exported
    assert [each["change"] for each in headrace.json("apply", ".")["items"]] == ["unchanged"]
