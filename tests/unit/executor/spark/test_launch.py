import asyncio
import json
import random
import sys
from types import SimpleNamespace

import pytest

from headrace.definitions.kinds.cluster import Cluster
from headrace.definitions.kinds.connection import Connection
from headrace_executor.errors import JobError
from headrace_executor.output.logs import Log
from headrace_executor.output.masking import Masker
from headrace_executor.spark import installation
from headrace_executor.spark.application import Application
from headrace_executor.spark.conf import redaction, settings_for
from headrace_executor.spark.job_keys import why_no_value
from headrace_executor.spark.launch import checked_settings
from headrace_executor.spark.printed_table import printed_table
from headrace_executor.spark.transcript import Transcript, TranscriptState, mark_of


def settings(master="spark://m:7077", cluster=None, **keys):
    where = Cluster(kind="Cluster", name="c", master=master, **cluster or {})
    return settings_for(Application("main", **keys), where, "name", "client")


def new_context():
    masker = Masker()
    logs = {"run_log": Log("run", masker), "submit_log": Log("submit", masker)}
    return SimpleNamespace(work=SimpleNamespace(name="w", agency=None), masker=masker, **logs)


def test_without_the_extra_a_job_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(JobError, match=r'pip install "headrace\[spark\]"'):
        asyncio.run(installation.python_packages(new_context()))


def test_only_a_job_that_needs_a_jdbc_driver_asks_apt_again_at_once(monkeypatch):
    asked, context = [], SimpleNamespace(machine=SimpleNamespace(failed_fetches={}))
    driver = installation.SparkJar("package", "no-such.jar", "Driver")

    async def fetch(context, package):
        asked.append(package)
        raise JobError("no network")

    monkeypatch.setattr(installation, "fetch", fetch)
    for is_needed, tries in ((False, 1), (False, 1), (True, 2)):
        with pytest.raises(JobError, match="no network"):
            asyncio.run(installation.jdbc_jar(context, driver, is_needed))
        assert len(asked) == tries


def test_a_value_from_outside_names_no_code_or_server_and_is_never_changed():
    refused = """spark.plugins spark.extraListeners spark.sql.extensions spark.files spark.archives
        spark.driver.resource.gpu.discoveryScript spark.kubernetes.container.image fs.file.impl
        spark.sql.catalog.lake spark.executorEnv.LD_PRELOAD spark.pyspark.python spark.jars.packages
        spark.driver.extraClassPath fs.s3a.endpoint hive.metastore.uris qing.hive.username"""
    taken = "spark.sql.shuffle.partitions spark.sql.files.maxPartitionBytes spark.my.day"
    assert [key for key in refused.split() if not why_no_value(key, "1")] == []
    assert [key for key in taken.split() if why_no_value(key, "a b")] == []
    assert all(why_no_value("spark.my.day", text) for text in ("${env:X}", " a", "a\t"))


@pytest.mark.parametrize(
    "key",
    [
        "spark.driver.defaultJavaOptions",
        "spark.driver.extraJavaOptions",
        "spark.executor.defaultJavaOptions",
        "spark.executor.extraJavaOptions",
        "spark.kubernetes.driverEnv.LOGIN",
        "spark.yarn.appMasterEnv.LOGIN",
        "spark.executorEnv.LOGIN",
        "spark.executor.extraClassPath",
        "spark.kubernetes.driver.annotation.login",
        "spark.kubernetes.executor.label.login",
        "spark.kubernetes.node.selector.login",
        "spark.yarn.tags",
        "spark.rpc.login",
        "spark.authenticate.secret",
    ],
)
def test_settings_that_a_cluster_would_show_hold_no_secret(key):
    context = new_context()
    context.masker.add(["hunter2-secret"])
    cluster = Cluster(kind="Cluster", name="c", master="k8s://https://k")
    conf = {key: "-Dpassword=hunter2-secret"}
    for of_cluster, of_job in ((conf, {}), ({}, conf)):
        where = cluster.model_copy(update={"conf": of_cluster})
        with pytest.raises(JobError, match=f"{key} holds a secret"):
            checked_settings(context, where, Application("main", conf=of_job), "cluster")


@pytest.mark.parametrize(
    ("master", "key"),
    [
        ("local[*]", "spark.executorEnv.LOGIN"),
        ("spark://m:7077", "spark.authenticate.secret"),
        ("spark://m:7077", "spark.ssl.keyStorePassword"),
        ("spark://m:7077", "spark.driver.extraJavaOptions"),
        ("k8s://https://k", "spark.kubernetes.executor.secretKeyRef.PASSWORD"),
        ("yarn", "spark.myapp.password"),
    ],
)
def test_a_secret_that_no_cluster_shows_is_passed_on(master, key):
    context = new_context()
    context.masker.add(["hunter2-secret"])
    cluster = Cluster(kind="Cluster", name="c", master=master, hadoop_user="hunter2-secret")
    application = Application("main", conf={key: "hunter2-secret"})
    assert checked_settings(context, cluster, application, "client").conf[key] == "hunter2-secret"


def test_an_exception_below_sparks_own_words_is_part_of_the_cause():
    transcript = Transcript(new_context())
    logged = b"10:00:00 ERROR ApplicationMaster: Uncaught exception: \nNoClass: X\n\tat Main\n"
    transcript.feed("stderr", logged)
    assert transcript.cause("failed").endswith("Uncaught exception: NoClass: X")


def test_a_size_goes_between_the_clusters_settings_and_the_jobs():
    cluster = {"conf": {"spark.executor.memory": "1g", "spark.executor.cores": "1"}}
    conf = settings(cluster=cluster, size="16c64g", conf={"spark.executor.cores": "2"}).conf
    keys = ("executor.memory", "executor.cores", "executor.instances", "cores.max")
    assert [conf[f"spark.{key}"] for key in keys] == ["16g", "2", "4", "16"]


def test_nothing_moves_a_local_driver_off_loopback():
    conf = settings("local[*]", conf={"spark.driver.bindAddress": "0.0.0.0"}).conf
    assert conf["spark.driver.bindAddress"] == "127.0.0.1"


def test_a_hive_connection_gives_the_metastores_and_the_user():
    hive = Connection(kind="Connection", name="h", url="thrift://ada@a:9083,thrift://b:9083")
    found = settings(hive=hive, cluster={"hadoop_user": "etl"})
    assert found.conf["spark.hadoop.hive.metastore.uris"] == "thrift://a:9083,thrift://b:9083"
    assert (found.conf["spark.sql.catalogImplementation"], found.hadoop_user) == ("hive", "ada")


def test_a_users_redaction_is_added_to():
    conf = {"spark.redaction.regex": "mine", "spark.login": "as s.1", "spark.other": "x"}
    patterns = redaction(conf, {"s.1"})
    assert patterns["spark.redaction.regex"].startswith("mine|")
    assert "login" in patterns["spark.redaction.regex"]
    assert "other" not in patterns["spark.redaction.regex"]
    assert patterns["spark.redaction.string.regex"] == r"s\x{2e}1"


@pytest.mark.parametrize("seed", range(20))
def test_output_reads_the_same_however_polls_cut_it(seed):
    chance, context = random.Random(seed), new_context()
    mark, long = mark_of(context), "é" * 70_000
    output = (
        f'first\nheadrace:result\n[["old"]]\nheadrace:end\nopen{mark}sent "{long}"\n'
        f'LogType:spark-yun\r\n[["a"],\n["{long}"]]\nEnd of LogType:spark-yun\nlast'
    ).encode()
    cuts = sorted(
        chance.choice((chance.randrange(80), chance.randrange(len(output)))) for _ in range(9)
    )
    state = TranscriptState()
    for start, end in zip([0, *cuts], [*cuts, len(output)], strict=True):
        transcript = Transcript(context, TranscriptState.unpacked(state.packed()))
        transcript.feed("stdout", output[start:end])
        state = transcript.state
    transcript.close()
    output = transcript.output()
    assert (output.sent, json.loads(output.printed)) == ([long], [["a"], [long]])
    assert "".join(chunk.text for chunk in context.run_log.unsent(999)) == "first\nopen\nlast\n"


def test_a_result_without_its_last_marker_is_no_result():
    transcript = Transcript(new_context())
    transcript.feed("stdout", b'headrace:result\n[["a"]]\n')
    with pytest.raises(JobError, match="headrace:end"):
        transcript.output()


@pytest.mark.parametrize("text", ["0.12345678901234567", "1e-999", "1e" + "9" * 30])
def test_no_printed_number_is_rounded(text):
    assert printed_table(f'[["n"], [{text}]]'.encode(), Masker()).output.value == text


def test_numbers_that_json_would_round_are_kept_as_text():
    printed = b'[["n"], [0.1], [12345678901234567890.12], [18446744073709551616], [NaN], [1e999]]'
    rows = json.loads(printed_table(printed, Masker()).finish())["rows"]
    assert rows == [
        [0.1],
        ["12345678901234567890.12"],
        ["18446744073709551616"],
        ["NaN"],
        ["1e999"],
    ]


@pytest.mark.parametrize(
    "printed",
    [b"", b"{}", b"[1]", b'[["a"], [1, 2]]', b"[" * 99_999, b'[["a"], ["\\ud800"]]', b"\xff"],
    ids=range(7),
)
def test_what_is_no_table_fails_the_job(printed):
    with pytest.raises(JobError, match="it ran, but"):
        printed_table(printed, Masker())
