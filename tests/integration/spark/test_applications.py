"""`spark_app` on the cluster `local`."""

import io
import json
import socket
import zipfile

import psutil
import pytest

from tests.support.api import bash, error_of, job, workflow
from tests.support.s3 import S3
from tests.support.spark import application, build_jar, upload
from tests.support.stack import ask
from tests.support.waiting import eventually

SECRET = "hunter2-Zq9"
ODD = "a\nspark.injected=yes\\ é😀"
FACTS = """
import json, os, sys, time
from urllib.parse import urlsplit
from pyspark.sql import SparkSession
import greeting

folder, database, *args = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
url = urlsplit(database)
login = {"user": url.username, "password": url.password}
place = f"jdbc:postgresql://{url.hostname}:{url.port}{url.path}"
table = spark.read.jdbc(place, "t", properties=login)
hadoop = spark._jsc.hadoopConfiguration()
try:
    cast = spark.sql("select cast('abc' as int)").first()[0]
except Exception as error:
    cast = error.getCondition()
facts = {
    "args": args,
    "greeting": greeting.TEXT,
    "jdbc": table.first()[0],
    "cast": cast,
    "literal": spark.sql("select '${env:HOME}'").first()[0],
    "host": spark._jvm.java.net.InetAddress.getByName("lake.test").getHostAddress(),
    "user": spark.sparkContext.sparkUser(),
    "name": spark.sparkContext.appName,
    "conf": [spark.conf.get(f"spark.{key}", None) for key in ("a", "b", "odd", "injected")],
    "memory": spark.conf.get("spark.driver.memory"),
    "key": [hadoop.get("fs.s3a.access.key"), os.environ["AWS_ACCESS_KEY_ID"]],
}
open(f"{folder}/pid", "w").write(str(os.getppid()))
while os.path.exists(f"{folder}/pid"):
    time.sleep(0.05)
print("before")
print("headrace:result", json.dumps([list(facts), list(facts.values())]), "headrace:end", sep="\\n")
"""
LIBRARY = 'public class Library { public static String word() { return "é"; } }'
MAIN = """
public class Main {
    public static void main(String[] args) {
        System.out.println("LogType:spark-yun");
        System.out.println("[[\\"word\\", \\"n\\"],");
        System.out.println("[\\"" + Library.word() + "\\", 1], [null, 2.5]]");
        System.out.println("End of LogType:spark-yun");
    }
}
"""


@pytest.fixture(scope="module")
def jars():
    whole, parts = zipfile.ZipFile(io.BytesIO(build_jar(MAIN, LIBRARY, main_class="Main"))), {}
    for name, entries in {
        "main.jar": ["META-INF/MANIFEST.MF", "Main.class"],
        "lib/library.jar": ["Library.class"],
    }.items():
        with zipfile.ZipFile(data := io.BytesIO(), "w") as jar:
            for entry in entries:
                jar.writestr(entry, whole.read(entry))
        parts[name] = data.getvalue()
    return parts


def test_a_python_program_gets_all_that_its_job_says_and_shows_no_secret(api, warehouse, scratch):
    ask(warehouse, "create table t as select 7 as n")
    api.secret("s", SECRET)
    api.secret("database", warehouse)
    upload(api, "greeting.py", "TEXT = 'hello'")
    on_cluster = {"spark.a": "cluster", "spark.b": "cluster", "spark.driver.memory": "5g"}
    conf = {"spark.b": "job", "spark.odd": "${odd}", "spark.login": "${secret.s}"}
    conf |= {"qing.host1.name": "lake.test", "qing.host1.value": "127.0.0.9"}
    with S3() as s3:
        s3.client.create_bucket(Bucket="code")
        s3.client.put_object(Bucket="code", Key="facts.py", Body=FACTS.encode())
        lake = {"url": "s3://lake", "user": "AKIALAKE", "password": "lake-secret"}
        facts = application(
            cluster="c",
            program="s3://code/facts.py",
            modules="greeting.py",
            app_name="facts",
            args=[str(scratch), "${secret.database}", "${odd}", "--conf", "", "${secret.s}"],
            size={"memory": "700m"},
            conf=conf | {"qing.hive.username": "ada"},
        )
        keys = bash("keys", "echo $AWS_ACCESS_KEY_ID $AWS_SECRET_ACCESS_KEY $AWS_ENDPOINT_URL")
        api.apply(
            {"kind": "Connection", "name": "lake", "options": {"endpoint": s3.endpoint}, **lake},
            {"kind": "Cluster", "name": "c", "master": "local[1]", "conf": on_cluster},
            workflow(facts, keys, agency="lake", params={"odd": ""}),
        )
        run = api.start(params={"odd": ODD})
        pid = scratch / "pid"
        eventually(lambda: api.read(run)["ended_at"] or (pid.exists() and pid.read_text()), 150)
        assert pid.exists(), api.logs(run, "j")
        assert "Credential=AKIALAKE/" in s3.requests[-1]["HTTP_AUTHORIZATION"]
    java = psutil.Process(int(pid.read_text()))
    processes = [java, *java.children(recursive=True)]
    assert SECRET not in str([each.cmdline() for each in processes])
    assert java.uids().real != 0
    listening = [c for each in processes for c in each.net_connections() if c.status == "LISTEN"]
    assert {each.laddr.ip.removeprefix("::ffff:") for each in listening} == {"127.0.0.1"}
    pid.unlink()

    run = api.finish(run)
    table = api.result(run, "j")
    assert dict(zip([c["name"] for c in table["columns"]], table["rows"][0], strict=True)) == {
        "args": [ODD, "--conf", "", "***"],
        "greeting": "hello",
        "jdbc": 7,
        "cast": "CAST_INVALID_INPUT",
        "literal": "${env:HOME}",
        "host": "127.0.0.9",
        "user": "ada",
        "name": "facts",
        "conf": ["cluster", "job", ODD, None],
        "memory": "700m",
        "key": ["AKIALAKE", "AKIALAKE"],
    }
    assert job(run, "keys")["output"] == f"AKIALAKE *** {s3.endpoint}"
    assert api.logs(run, "j", stream="run").endswith("before\nIt returned 1 row.\n")
    submit_log = api.logs(run, "j", stream="submit").splitlines()
    states = [line.split()[1] for line in submit_log if line.startswith("State: ")]
    assert states == ["STARTING", "RUNNING,", "FINISHED"]


def test_a_jar_returns_its_table_or_says_in_one_line_what_is_wrong(api, jars):
    for name, content in jars.items():
        upload(api, name, content)
    upload(api, "R&D: 5, [x]/my library (1).jar", jars["lib/library.jar"])
    upload(api, "cut.jar", jars["main.jar"][:100])
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        master = f"spark://127.0.0.1:{unused.getsockname()[1]}"
        api.apply({"kind": "Cluster", "name": "down", "master": master})
        remote = {"deploy_mode": "cluster", "api": master.replace("spark:", "http:")}
        api.apply({"kind": "Cluster", "name": "remote", "master": master, **remote})
        api.apply(
            workflow(
                application("good", program="main.jar", dependencies="R&D: 5, [x]"),
                application("no-class", program="main.jar", main_class="com.Missing"),
                application("no-manifest", program="lib/library.jar"),
                application("no-jar", program="nothing.jar"),
                application("cut", program="cut.jar"),
                application("down", program="main.jar", cluster="down"),
                application("remote", program="main.jar", cluster="remote"),
                application(
                    "options", program="main.jar", conf={"spark.driver.extraJavaOptions": "${o}"}
                ),
                params={"o": ""},
            )
        )
        run = api.run(params={"o": "-Dchosen=by-the-caller"})
    table = api.result(run, "good")
    assert [tuple(c.values()) for c in table["columns"]] == [("word", "string"), ("n", "double")]
    assert table["rows"] == [["é", 1], [None, 2.5]]
    expected = {
        "no-class": "the class com.Missing is in neither the program nor its dependencies",
        "no-manifest": 'the manifest of "library.jar" names no main class. Set `main_class`',
        "no-jar": 'there is no file "nothing.jar"',
        "cut": '"cut.jar" is not a jar',
        "down": f"cannot reach the Spark master at {master}: connection refused",
        "remote": "cannot reach the Spark master at 127.0.0.1",
        "options": "conf.spark.driver.extraJavaOptions comes from outside",
    }
    errors = {name: error_of(run, name) for name in expected}
    assert {name: errors[name][: len(start)] for name, start in expected.items()} == expected
    assert "\\n" not in json.dumps(errors)


def test_a_missing_java_is_named(stack, api, scratch, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(scratch))
    with stack.serve("executor", "--pool", "without-java"):
        run = api.run_jobs(application(program=upload(api, "p.py", "pass"), pool="without-java"))
    assert (
        error_of(run, "j") == f"Spark needs Java, and JAVA_HOME is {scratch}, where jobs find none"
    )


@pytest.mark.parametrize("key", ["program", "modules", "dependencies"])
def test_whoever_starts_a_run_cannot_choose_its_code(api, key):
    keys = {"name": "app", "type": "spark_app", "program": "main.py"} | {key: "${name}"}
    api.apply(workflow(keys, params={"name": {}}))
    reason = job(api.run(params={"name": "other.py"}), "app")["reason"]
    assert "cannot choose what a job uses" in reason
