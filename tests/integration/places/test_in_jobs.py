import asyncssh

from tests.support.api import bash, error_of, job, ok, workflow
from tests.support.databases import sync_job
from tests.support.people import service
from tests.support.sshd import PASSWORD


def test_an_sftp_path_works_in_files_and_in_excel(api, folder_in, database):
    db, folder = database("postgres"), folder_in("sftp")
    folder.put("in/a #1.csv", "id,name\n1,a\n")
    path = folder.path("in/a #1.csv")
    run = api.run_jobs(
        bash("read", "tail -1 *.csv", files=[path]),
        bash("missing", files=[folder.path("in/none.csv")]),
        {"name": "sheet", "type": "excel", "file": path, "target": db.at("t", create=True)},
    )
    assert (job(run, "read")["output"], db("select * from t")) == ("1,a", [(1, "a")])
    assert error_of(run, "missing") == f"there is no {folder.path('in/none.csv')}"
    assert "PRIVATE KEY" not in api.get("connections/partner").text

    limited = service(api, "limited", "editor", grants=["connection/other"])
    run = limited.run_jobs(bash("read", files=[path]), name="theirs")
    assert 'may not use connection "partner"' in error_of(run, "read")


def test_an_sftp_connection_can_be_tested(api, folder_in):
    folder = folder_in("sftp")
    other_key = asyncssh.generate_private_key("ssh-ed25519").get_fingerprint()
    faults = {
        "refused the password": {"key": None, "password": "wrong"},
        'which is not its "host_key"': {"host_key": other_key},
        'a "host_key"': {"key": None, "host_key": None, "password": PASSWORD},
        "there is no sftp://": {"url": folder.path("none")},
    }
    api.apply(
        folder.connection(key=None, password=PASSWORD),
        *(folder.connection(name=f"c{n}", **keys) for n, keys in enumerate(faults.values())),
    )
    assert "SFTP server SSH-2.0-OpenSSH" in ok(api.post("connections/partner/test"))["server"]
    for number, fault in enumerate(faults):
        assert fault in ok(api.post(f"connections/c{number}/test"))["error"]


def test_a_run_keeps_the_uploaded_files_that_its_pattern_matched(api, folder_in, database):
    db, folder = database("postgres"), folder_in("uploaded")
    folder.put("in/a.jsonl", '{"id": 1}\n')
    run = api.run_jobs(sync_job({"file": "in/*.jsonl"}, db.at("t", create=True)))
    folder.remove("in/a.jsonl")
    folder.put("in/b.jsonl", '{"id": 2}\n')
    api.command(run, "rerun", jobs="all")
    api.finish(run)
    assert db("select id from t") == [(1,), (1,)]


def test_a_load_uploads_with_its_identitys_role_and_is_audited(api, database):
    db = database("postgres")
    export = sync_job(db.at(sql="select 1 as n"), {"file": "out/a.csv"})
    service(api, "bot", "operator", grants=["*"])
    api.apply(workflow(export, run_as="bot"))
    assert '"bot", who may not upload files' in error_of(api.run(), "j")
    assert ok(api.get("files"))["items"] == []

    ok(api.put("members/bot", json={"role": "editor"}))
    run = api.run()
    [entry] = ok(api.get("audit", params={"action": "file.upload"}))["items"]
    told = (entry["identity"], entry["target"], entry["detail"]["run"])
    assert told == ("bot", "files/out/a.csv", run["id"])
    assert [each["created_by"] for each in ok(api.get("files"))["items"]] == ["bot"]
