import json

import pytest

from headrace.checks.validation import check
from headrace.definitions.parsing.loader import load
from headrace.portability.inline_secrets import seal

LAKE = {"kind": "Connection", "name": "lake", "url": "s3://lake"}


def documents(cluster=None, workflow=None, **keys):
    job = {"name": "j", "type": "spark_app", "cluster": "c", "program": "a.jar", **keys}
    given = [
        LAKE,
        {"kind": "Connection", "name": "hive", "url": "thrift://hive:9083"},
        {"kind": "Cluster", "name": "c", "master": "spark://a:7077,b:7077", **(cluster or {})},
        {"kind": "Workflow", "name": "w", "jobs": [job], **(workflow or {})},
    ]
    loaded = load(json.dumps(given), "f")
    assert not loaded.problems
    return loaded.documents


def test_a_zhiqingyun_configuration_pastes_in():
    conf = {"qing.hive.username": "ada", "qing.host1.name": "a", "qing.host1.value": "10.0.0.1"}
    conf |= {"hive.metastore.uris": "thrift://a:9083", "spark.executor.memory": "2g"}
    assert not check(documents(workflow={"agency": "lake"}, conf=conf, hive="hive"), None)


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"cluster": {"master": "spark://nowhere"}}, "Write local[*]"),
        ({"cluster": {"master": "local[2]", "deploy_mode": "cluster"}}, "is local"),
        ({"cluster": {"master": "yarn", "deploy_mode": "cluster"}}, 'needs "api"'),
        ({"cluster": {"api": "master:6066"}}, "must start with http://"),
        ({"cluster": {"namespace": "spark"}}, "only Kubernetes"),
        ({"cluster": {"hosts": {"a": "b"}}}, "no IP address"),
        ({"cluster": {"conf": {"spark.master": "yarn"}}}, "`master` decides"),
        ({"workflow": {"agency": "hive"}}, "needs a s3:// connection"),
        ({"conf": {"spark.sql.variable.substitute": "true"}}, "may not"),
        ({"conf": {"spark.a=1": ""}}, "no setting's key"),
        ({"conf": {"qing.host1.name": "a"}}, 'but not "qing.host1.value"'),
        ({"conf": {"qing.user": "a"}}, "means nothing"),
        ({"hive": "lake"}, "thrift://"),
        ({"program": "a.sql"}, ".jar or .py"),
        ({"program": "a.py", "main_class": "A"}, 'no "main_class"'),
        ({"modules": "a.py"}, 'no "modules"'),
        ({"dependencies": "a.zip"}, 'Move it to "modules"'),
        ({"spark_version": "3.5"}, "does not list"),
    ],
)
def test_what_spark_could_not_run_is_refused(keys, told):
    [problem] = check(documents(**keys), None)
    assert told in problem.message


def test_settings_that_look_secret_are_sealed():
    conf = {
        "spark.hadoop.fs.s3a.secret.key": "one",
        "fs.azure.account.key.acme.dfs.core.windows.net": "two",
        "spark.sql.catalog.dw.uri": "postgresql://ada:three@db/dw",
        "spark.renew.token": "true",
        "spark.executor.memory": "2g",
    }
    *_, cluster, workflow = documents({"conf": conf, "token": "four"}, conf=conf)
    sealed = [seal(each.definition, lambda label, _: label)[1] for each in (cluster, workflow)]
    assert [sorted(secrets.values()) for secrets in sealed] == [
        ["four", "one", "three", "two"],
        ["one", "three", "two"],
    ]
