from tests.support.api import bash, ok
from tests.support.packages import publish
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


def test_a_script_alone_or_elsewhere_and_a_job_that_an_edit_adds_get_the_projects_install_env(
    api, headrace, site
):
    publish(site, "private", "1.0", word="ours")
    site.login, code = "ci:token", "python -c 'import private; print(private.WORD)'"
    api.secret("index", "token")
    index = site.url.replace("://", "://${INDEX_USER}:${INDEX_TOKEN}@")
    files = {
        "headrace.yaml": PROJECT,
        "requirements.txt": f"--index-url {index}/simple\nprivate",
        "w.yaml": WORKFLOW.replace("INDEX_USER: own", "")
        + f"---\nkind: Script\nname: s\nlanguage: bash\ntext: {code}"
        + "\n---\nkind: Workflow\nname: bare\njobs: [{name: b, type: approval}]",
    }
    write(headrace.folder, files)
    headrace("apply", ".")
    assert "hunter2" not in api.get("scripts/s").text
    for route in ("workflows/bare", "workflows/w"):
        ok(api.put(route, json=ok(api.get(route)) | {"jobs": [bash("new", code)]}))
    api.apply(
        {"kind": "Workflow", "name": "other", "jobs": [{"name": "j", "type": "bash", "use": "s"}]}
    )
    for route in ("scripts/s", "workflows/w", "workflows/bare", "workflows/other"):
        [job] = api.finish(ok(api.post(f"{route}/runs", json={})))["jobs"]
        assert job["output"] == "ours", job
