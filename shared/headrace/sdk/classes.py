"""A class for each kind of definition, job type and section.

`python docs/generate.py` writes this file from the models in `headrace.definitions`.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, Literal
from zoneinfo import ZoneInfo

from headrace.sdk.models import MODELS
from headrace.sdk.parts import Definition, Job, Part

__all__ = [
    "Alert",
    "Approval",
    "Attachment",
    "Bash",
    "Calendar",
    "Check",
    "Cluster",
    "ColumnMapping",
    "Connection",
    "Container",
    "Dbt",
    "Defaults",
    "EventTrigger",
    "Excel",
    "File",
    "Function",
    "Http",
    "Incremental",
    "Node",
    "Notifier",
    "Notify",
    "Parameter",
    "Poll",
    "Prql",
    "Python",
    "Query",
    "Repeat",
    "ReplicationSlotLimits",
    "Retry",
    "RowLimits",
    "Schedule",
    "Script",
    "Size",
    "Source",
    "SparkApp",
    "SparkContainerSql",
    "SparkSql",
    "Sql",
    "Sync",
    "Table",
    "Target",
    "Toleration",
    "Upstream",
    "Wait",
    "Workflow",
    "WorkflowJob",
    "Workspace",
]


class Workspace(Definition):
    """The settings of the workspace that it is applied to. It has no name."""

    _model = MODELS["Workspace"]

    description: str | None = None
    timezone: str | ZoneInfo | None = None
    """The time zone of workflows that set none. Default: `UTC`."""
    variable_format: Literal["${}", "${dlf.}"] | None = None
    """With `${dlf.}`, a parameter is read as `${dlf.NAME}`, and `${NAME}` is plain text. Default:
    `${}`."""
    params: Mapping[str, Parameter | str | float | dt.date | None] | None = None
    """Parameters that every workflow, script and connection can read."""
    defaults: Defaults | None = None
    """Defaults for the jobs and workflows that do not set these keys themselves."""


class Connection(Definition):
    """The address of a system that jobs reach, and how to sign in to it."""

    _model = MODELS["Connection"]

    name: str
    """The name that jobs refer to it by."""
    description: str | None = None
    url: str
    """`postgresql://…`, `https://…` or any other URL that a script understands."""
    user: str | None = None
    """The user name, if it is not in the URL."""
    password: str | None = None
    """A password that is written here or in the URL is stored as a secret."""
    token: str | None = None
    """Sent as a bearer token, and stored like a password."""
    key: str | None = None
    """For `sftp://`: the private key, whose passphrase is `password`. It is stored as a secret."""
    host_key: str | None = None
    """For `sftp://`: the server's public key, or its fingerprint. No other server is trusted."""
    token_url: str | None = None
    """Where to get bearer tokens with OAuth 2 client credentials, in place of `token`."""
    client_id: str | None = None
    """With `token_url`: the client's id."""
    client_secret: str | None = None
    """With `token_url`: the client's secret, which is stored like a password."""
    token_params: Mapping[str, str | float] | None = None
    """With `token_url`: more fields of the request for a token, such as `scope` or `audience`."""
    headers: Mapping[str, str | float] | None = None
    """Sent with every request. Credentials such as `Authorization` are stored as secrets."""
    max_active_jobs: int | None = None
    """How many jobs may use it at once, across all workflows. The others wait their turn."""
    driver: str | File | None = None
    """An uploaded JDBC driver's jar, for a `jdbc:` URL. Without it, a native driver is used."""
    options: Mapping[str, str | float] | None = None
    """Options to add to the URL's query string, such as `sslmode`."""


class Table(Definition):
    """What must be true of a table in a database, whichever job writes it."""

    _model = MODELS["Table"]

    name: str
    """The name of this definition."""
    description: str | None = None
    connection: str | Connection
    """A Connection to its database."""
    table: str
    """`TABLE` or `SCHEMA.TABLE`."""
    fresh_within: dt.timedelta | str | float | None = None
    """It is stale once its last update is older than this."""
    checks: Iterable[Check] | None = None
    """The [checks](checks.md) that every job which writes it must pass."""
    alerts: Iterable[Alert] | None = None
    """Who is notified about it. Default: the workspace's `defaults.alerts`."""


class Calendar(Definition):
    """Which days are business days, for schedules and expressions."""

    _model = MODELS["Calendar"]

    name: str
    """The name that schedules and expressions refer to it by."""
    description: str | None = None
    weekdays: Iterable[str] | str | None = None
    """The working week. Default: Monday to Friday."""
    country: str | None = None
    """An ISO 3166 code such as `DE`. Its public holidays are days off."""
    subdivision: str | None = None
    """A state or province of that country, such as `BY`, with holidays of its own."""
    country_week: bool | None = None
    """If true, the working week is that of the `country`, in place of `weekdays`."""
    holidays: Iterable[dt.date | str] | dt.date | str | None = None
    """More dates that are days off."""
    workdays: Iterable[dt.date | str] | dt.date | str | None = None
    """Dates that are business days, even on a weekend or a holiday."""


class Notifier(Definition):
    """Where alerts and `notify` jobs send their messages."""

    _model = MODELS["Notifier"]

    name: str
    """The name that alerts and jobs refer to it by."""
    description: str | None = None
    url: str
    """A webhook, or a mail, Slack, Teams or other Apprise address. It is stored as a secret."""


class File(Definition):
    """A file, or a folder of files, that `headrace apply` uploads when it has changed."""

    _model = MODELS["File"]

    name: str
    """`NAME` or `GROUP/NAME`. For a folder: the group that its files go into."""
    path: str | PathLike[str]
    """The path of the file or folder, relative to this YAML file's folder."""


class Cluster(Definition):
    """Where Spark applications and, on Kubernetes, script jobs with an `image` run. One named
    `local` always exists."""

    _model = MODELS["Cluster"]

    name: str
    """The name that jobs and containers refer to it by."""
    description: str | None = None
    master: str
    """`local[*]`, `spark://HOST:PORT`, `yarn` or `k8s://https://HOST:PORT`."""
    deploy_mode: Literal["client", "cluster"] | None = None
    """Where Spark's driver runs: on the executor's machine, or in the cluster, where it holds no
    slot. Default: `client`."""
    conf: Mapping[str, str | float] | None = None
    """Spark settings for all of its applications."""
    image: str | None = None
    """On Kubernetes: the image that holds Spark."""
    namespace: str | None = None
    """On Kubernetes: where the pods are made."""
    service_account: str | None = None
    """On Kubernetes: the service account of Spark's driver."""
    script_service_account: str | None = None
    """On Kubernetes: the service account whose token script jobs get. Default: they get none."""
    agent_image: str | None = None
    """On Kubernetes: Headrace's own image, which runs beside each script job. Default: the
    executor's `HEADRACE_AGENT_IMAGE`, which the Helm chart sets."""
    run_as_user: int | None = None
    """On Kubernetes: the uid that pods run as. Default: 65534 for script jobs, 185 for Spark."""
    pull_secrets: Iterable[str | float] | str | float | None = None
    """On Kubernetes: the Secrets in the `namespace` with which images are pulled."""
    node_selector: Mapping[str, str | float] | None = None
    """On Kubernetes: the labels that a node must have to run the pods."""
    tolerations: Iterable[Toleration] | None = None
    """On Kubernetes: the taints that such a node may have."""
    hosts: Mapping[str, str | float] | None = None
    """Host names, each with the IP address that it stands for."""
    hadoop_user: str | None = None
    """The user that applications act as in Hadoop and Hive."""
    versions: Mapping[str, str | float] | None = None
    """The allowed values of `spark_version`, each with its Spark home or, on Kubernetes, its
    image."""
    spark_home: str | None = None
    """Where Spark is installed on YARN's machines (default: /opt/spark), or on the executor's
    machine (default: that of pyspark)."""
    api: str | None = None
    """For cluster mode: the URL of the master's REST gateway, or of YARN's ResourceManager."""
    token: str | None = None
    """A bearer token for Kubernetes, or for the `api`. It is stored as a secret."""
    certificate: str | None = None
    """The authority that signed the certificate of Kubernetes or the `api`, in PEM form."""
    headrace_url: str | None = None
    """For cluster mode and script jobs: the URL at which the cluster reaches Headrace. Default: the
    URL that executors use."""


class Function(Definition):
    """A Java class that Spark SQL calls by this name."""

    _model = MODELS["Function"]

    name: str
    """The function's name in SQL."""
    description: str | None = None
    file: str
    """Its jar: an uploaded file, or an s3:// path."""
    class_: str
    """The class, with its package."""
    type: Literal["udf", "udaf"] | None = None
    """`udf` for an ordinary function, or `udaf` for one that aggregates rows. Default: `udf`."""
    returns: str | None = None
    """The Spark SQL type of its result, such as `string`."""


class Container(Definition):
    """A warm Spark Connect server for `spark_container_sql` jobs. It starts on first use."""

    _model = MODELS["Container"]

    size: Literal["low", "medium", "high", "8c32g", "16c64g", "32c128g"] | Size | None = None
    """The size of the Spark application. Default: the cluster's `conf`, else Spark's defaults."""
    conf: Mapping[str, str | float] | None = None
    """Spark settings, which override the cluster's."""
    dependencies: Iterable[str | float] | str | float | None = None
    """Jars to put on the class path: uploaded files, groups of them or s3:// paths."""
    hive: str | Connection | None = None
    """The Connection to a Hive metastore."""
    functions: Iterable[str | Function] | None = None
    """The Functions that its Spark SQL calls."""
    name: str
    """The name that jobs refer to it by."""
    description: str | None = None
    cluster: str | Cluster | None = None
    """The Cluster that it runs on. Default: `local`."""
    idle_timeout: dt.timedelta | str | float | None = None
    """The container stops after this long without a query. 0 means never. Default: `30m`."""
    pool: str | None = None
    """The pool whose executors may host the container. Jobs that use the container must be able to
    reach those executors. Default: `default`."""


class Node(Definition):
    """A machine that `bash` and `python` jobs reach over SSH."""

    _model = MODELS["Node"]

    name: str
    """The name that jobs give as `node`."""
    description: str | None = None
    host: str
    """The machine's host name or address."""
    port: int | None = None
    """The port of its SSH server. Default: `22`."""
    user: str
    """The user to sign in as."""
    key: str | None = None
    """The private key. One written here is stored as a secret."""
    password: str | None = None
    """The user's password or, with `key`, its passphrase. It is stored like a key."""
    host_key: str
    """The node's public key, or its fingerprint. No job runs if the machine presents another
    key."""
    python: str | None = None
    """The program that runs `python` jobs there. Default: `python3`."""
    reconnect_timeout: dt.timedelta | str | float | None = None
    """How long a script keeps running while its executor cannot reach the node. Default: `2m`."""


class Script(Definition):
    """Code that is stored once, with versions. Jobs `use` it, and it also runs alone."""

    _model = MODELS["Script"]

    name: str
    """The name that jobs give as `use`."""
    description: str | None = None
    owner: str | None = None
    """Who is responsible for it. Default: whoever created it."""
    tags: Iterable[str | float] | str | float | None = None
    """Words for searching and filtering."""
    labels: Mapping[str, str | float] | None = None
    """Keys and values for searching and filtering."""
    language: Literal["sql", "prql", "spark_sql", "bash", "python"]
    """`sql` serves both `sql` and `query` jobs."""
    text: str | None = None
    """The code, a template in its language. Leave it out if you set `path`."""
    path: str | PathLike[str] | None = None
    """The file that holds the code, which `headrace apply` reads. It starts from the project's
    folder, or else from this file's."""
    params: Mapping[str, Parameter | str | float | dt.date | None] | None = None
    """The script's parameters. Values from the job, the workflow and the workspace override
    these."""
    connection: str | Connection | None = None
    """Where a SQL or PRQL script runs when it runs alone."""
    cluster: str | Cluster | None = None
    """Where a Spark SQL script runs when it runs alone. Default: `local`."""
    hive: str | Connection | None = None
    """The Connection to a Hive metastore, for a Spark SQL script that runs alone."""
    container: str | Container | None = None
    """The Container for a Spark SQL script that runs alone, in place of a cluster."""
    install_env: Mapping[str, str | float] | None = None
    """Environment variables for the installer of its Python packages, such as an index's login."""
    project: str | None = None
    """The project that it belongs to. `apply` sets it."""
    snapshot: str | None = None
    """The project's files that it starts in, alone or in a workflow from elsewhere. `apply` sets
    it."""


class Workflow(Definition):
    """A graph of jobs. Each change that is applied makes a new version."""

    _model = MODELS["Workflow"]

    name: str
    """A name that is unique in the workspace."""
    description: str | None = None
    owner: str | None = None
    """Who is responsible for it. Default: whoever created it."""
    run_as: str | None = None
    """The workspace member whose grants the jobs use. Default: whoever submitted the version."""
    agency: str | Connection | None = None
    """An s3:// Connection. The workflow's scripts, Spark applications and s3:// reads use its
    keys."""
    tags: Iterable[str | float] | str | float | None = None
    """Words for searching and filtering."""
    labels: Mapping[str, str | float] | None = None
    """Keys and values for searching and filtering."""
    priority: Literal["low", "normal", "high"] | None = None
    """When executors are busy, the jobs of workflows with a higher priority start first. Default:
    `normal`."""
    mode: Literal["batch", "continuous"] | None = None
    """A continuous workflow has one job, which is kept running from `start` to `stop`. Default:
    `batch`."""
    timezone: str | ZoneInfo | None = None
    """The time zone of its runs' dates. Default: the schedule's, or else the workspace's."""
    max_active_runs: int | None = None
    """How many runs may be active at once. Default: 1 with a schedule or `upstream`, else no
    limit."""
    max_active_jobs: int | None = None
    """How many jobs of one run may be active at once."""
    late_after: dt.timedelta | str | float | None = None
    """A run that takes longer is late: it raises an alert, and keeps running. 0 turns this off."""
    late_excludes_waiting: bool | None = None
    """Whether `late_after` leaves out the time spent waiting. Default: the workspace's setting."""
    params: Mapping[str, Parameter | str | float | dt.date | None] | None = None
    """Its parameters, which a run's input may override."""
    schedules: Iterable[Schedule] | None = None
    """The schedules that start it."""
    events: Iterable[EventTrigger] | None = None
    """The events that start it."""
    upstream: Upstream | None = None
    """The tables and workflows whose [updates start it](upstream.md)."""
    alerts: Iterable[Alert] | None = None
    """Who is notified, and when. Default: the workspace's alerts. `[]` turns those off."""
    project: str | None = None
    """The project that it belongs to. `apply` sets it."""
    snapshot: str | None = None
    """The project's files that its script jobs start in. `apply` sets it."""
    jobs: Iterable[Bash | Python | Sql | Query | Prql | Dbt | Http | Sync | Excel | SparkSql | SparkContainerSql | SparkApp | WorkflowJob | Wait | Approval | Notify]
    """The jobs. Each starts as soon as its `after` allows, whatever its place in this list."""


class Bash(Job):
    """Runs a bash script, and returns the last line of its standard output."""

    _model = MODELS["Bash"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    reads: Iterable[str] | str | None = None
    """The tables that it reads, such as `dw/raw.orders`, where its [lineage](lineage.md#scripts) is
    otherwise unknown."""
    writes: Iterable[str] | str | None = None
    """The tables that it writes, where that is otherwise unknown."""
    use: str | Script | None = None
    """A stored script: `NAME`, or `NAME@VERSION`."""
    path: str | PathLike[str] | None = None
    """The file that holds the code, which `headrace apply` reads. It starts from the project's
    folder, or else from this file's."""
    args: Iterable[str | float] | str | float | None = None
    """The script's arguments. Each item is one argument, whatever it holds."""
    env: Mapping[str, str | float] | None = None
    """Environment variables."""
    stdin: str | None = None
    """The script's standard input, such as answers to its prompts, one on each line."""
    files: Iterable[str | float] | str | float | None = None
    """Uploaded files, groups of them, or s3:// or sftp:// paths, to put in the working folder."""
    artifacts: Iterable[str | float] | str | float | None = None
    """The files that it writes and keeps, such as `out/*.csv`. Script jobs downstream [get
    them](artifacts.md) at the same paths."""
    connections: Mapping[str, str | Connection] | None = None
    """Environment variables, each with the name of the Connection whose URL it gets."""
    install_env: Mapping[str, str | float] | None = None
    """Environment variables for the installer of its Python packages, such as an index's login."""
    node: str | Node | None = None
    """The Node to run on, over SSH. Default: the executor's own machine."""
    image: str | None = None
    """The container image to run in, such as `python:3.12`."""
    cluster: str | Cluster | None = None
    """The Kubernetes Cluster on which `image` runs, as a pod. Default: it runs on the executor's
    machine, with podman or docker."""
    cpu: float | str | None = None
    """With `image`: how many cores it may use, such as `2` or `0.5`."""
    memory: str | None = None
    """With `image`: how much memory it may use, such as `4g`."""
    script: str | None = None
    """The code. Leave it out if you set `path` or `use`."""


class Python(Job):
    """Runs a Python script and returns the last line that it prints, or calls a function and
    returns its result."""

    _model = MODELS["Python"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    reads: Iterable[str] | str | None = None
    """The tables that it reads, such as `dw/raw.orders`, where its [lineage](lineage.md#scripts) is
    otherwise unknown."""
    writes: Iterable[str] | str | None = None
    """The tables that it writes, where that is otherwise unknown."""
    use: str | Script | None = None
    """A stored script: `NAME`, or `NAME@VERSION`."""
    path: str | PathLike[str] | None = None
    """The file that holds the code, which `headrace apply` reads. It starts from the project's
    folder, or else from this file's."""
    args: Iterable[str | float] | str | float | None = None
    """The script's arguments. Each item is one argument, whatever it holds."""
    env: Mapping[str, str | float] | None = None
    """Environment variables."""
    stdin: str | None = None
    """The script's standard input, such as answers to its prompts, one on each line."""
    files: Iterable[str | float] | str | float | None = None
    """Uploaded files, groups of them, or s3:// or sftp:// paths, to put in the working folder."""
    artifacts: Iterable[str | float] | str | float | None = None
    """The files that it writes and keeps, such as `out/*.csv`. Script jobs downstream [get
    them](artifacts.md) at the same paths."""
    connections: Mapping[str, str | Connection] | None = None
    """Environment variables, each with the name of the Connection whose URL it gets."""
    install_env: Mapping[str, str | float] | None = None
    """Environment variables for the installer of its Python packages, such as an index's login."""
    node: str | Node | None = None
    """The Node to run on, over SSH. Default: the executor's own machine."""
    image: str | None = None
    """The container image to run in, such as `python:3.12`."""
    cluster: str | Cluster | None = None
    """The Kubernetes Cluster on which `image` runs, as a pod. Default: it runs on the executor's
    machine, with podman or docker."""
    cpu: float | str | None = None
    """With `image`: how many cores it may use, such as `2` or `0.5`."""
    memory: str | None = None
    """With `image`: how much memory it may use, such as `4g`."""
    script: str | None = None
    """The code. Leave it out if you set `path`, `call` or `use`."""
    call: str | Callable[..., object] | None = None
    """A [function to call](calls.md) in place of a script: `package.module:function`."""
    with_: Mapping[str, Any] | None = None
    """The function's arguments, by name. A value that is one whole reference keeps its type, and
    `${jobs.NAME.table}` passes that job's table."""
    requirements: Iterable[str | float] | str | float | None = None
    """Packages to install first, as lines of a requirements file. They can name the job's files. A
    login in a URL is stored as a secret."""


class Sql(Job):
    """Runs SQL statements, and logs the status, rows and time of each."""

    _model = MODELS["Sql"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    reads: Iterable[str] | str | None = None
    """The tables that it reads, such as `dw/raw.orders`, where its [lineage](lineage.md#scripts) is
    otherwise unknown."""
    writes: Iterable[str] | str | None = None
    """The tables that it writes, where that is otherwise unknown."""
    use: str | Script | None = None
    """A stored script: `NAME`, or `NAME@VERSION`."""
    path: str | PathLike[str] | None = None
    """The file that holds the code, which `headrace apply` reads. It starts from the project's
    folder, or else from this file's."""
    connection: str | Connection
    """The Connection to the database."""
    sql: str | None = None
    """The SQL statements. Leave them out if you set `path` or `use`."""
    transaction: bool | None = None
    """Whether the script runs in one transaction. Default: yes, if its statements allow that."""


class Query(Job):
    """Runs SQL statements, and returns the last one's table."""

    _model = MODELS["Query"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    reads: Iterable[str] | str | None = None
    """The tables that it reads, such as `dw/raw.orders`, where its [lineage](lineage.md#scripts) is
    otherwise unknown."""
    writes: Iterable[str] | str | None = None
    """The tables that it writes, where that is otherwise unknown."""
    use: str | Script | None = None
    """A stored script: `NAME`, or `NAME@VERSION`."""
    path: str | PathLike[str] | None = None
    """The file that holds the code, which `headrace apply` reads. It starts from the project's
    folder, or else from this file's."""
    connection: str | Connection
    """The Connection to the database."""
    sql: str | None = None
    """The SQL statements. Leave them out if you set `path` or `use`."""
    transaction: bool | None = None
    """Whether the script runs in one transaction. Default: yes, if its statements allow that."""
    limit: int | None = None
    """The most rows to keep. Default: `1000`."""


class Prql(Job):
    """Compiles a PRQL query for its database, and returns its table."""

    _model = MODELS["Prql"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    reads: Iterable[str] | str | None = None
    """The tables that it reads, such as `dw/raw.orders`, where its [lineage](lineage.md#scripts) is
    otherwise unknown."""
    writes: Iterable[str] | str | None = None
    """The tables that it writes, where that is otherwise unknown."""
    use: str | Script | None = None
    """A stored script: `NAME`, or `NAME@VERSION`."""
    path: str | PathLike[str] | None = None
    """The file that holds the code, which `headrace apply` reads. It starts from the project's
    folder, or else from this file's."""
    connection: str | Connection
    """The Connection to the database."""
    prql: str | None = None
    """The PRQL query. Leave it out if you set `path` or `use`."""
    limit: int | None = None
    """The most rows to keep. Default: `1000`."""


class Dbt(Job):
    """Runs a [dbt project](dbt.md) in one process, with a state for each model and test."""

    _model = MODELS["Dbt"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    path: str | PathLike[str] | None = None
    """The folder that holds `dbt_project.yml`, from the project's own. Default: `.`."""
    connection: str | Connection | None = None
    """The Postgres or DuckDB Connection to make the profile from. Default: the project's own
    `profiles.yml`, which serves any adapter."""
    schema: str | None = None
    """With `connection`: the schema to build in. Default: the first of the Connection's
    `search_path`, or else `public`, or DuckDB's `main`."""
    command: Literal["build", "run", "test", "seed", "snapshot"] | None = None
    """The dbt command. Default: `build`."""
    select: Iterable[str | float] | str | float | None = None
    """The nodes to run, as for `--select`, such as `tag:nightly`. Default: all."""
    exclude: Iterable[str | float] | str | float | None = None
    """The nodes to leave out, as for `--exclude`."""
    selector: str | None = None
    """A selector of `selectors.yml`, in place of `select` and `exclude`."""
    vars: Mapping[str, Any] | None = None
    """Values for `var()`. One that is a whole reference keeps its type."""
    full_refresh: bool | str | None = None
    """Whether incremental models and seeds are built anew."""
    threads: int | str | None = None
    """How many nodes may run at once. Default: the profile's, which with `connection` is 4."""
    target: str | None = None
    """The profile's target. With `connection`, it is only `target.name`, and `prod` by default."""
    env: Mapping[str, str | float] | None = None
    """Environment variables, for `env_var()`. Secrets go here."""
    requirements: Iterable[str | float] | str | float | None = None
    """Packages to install besides the project's, such as `dbt-postgres`."""
    install_env: Mapping[str, str | float] | None = None
    """Environment variables for the installer of its Python packages, and for `dbt deps`."""


class Http(Job):
    """Sends a request, and returns the response's body."""

    _model = MODELS["Http"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    connection: str | Connection | None = None
    """The Connection that gives the address and the credentials."""
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] | None = None
    """The HTTP method, in upper or lower case. Default: `GET`."""
    url: str | None = None
    """The URL. With a `connection`, this is relative to the connection's URL."""
    query: Mapping[str, str | float] | None = None
    """Parameters to add to the URL's query string."""
    headers: Mapping[str, str | float] | None = None
    """The request's headers. Credentials such as `Authorization` are stored as secrets."""
    json: Any | None = None
    """A body, sent as JSON. A value that is one whole reference keeps its type."""
    form: Mapping[str, str | float] | None = None
    """A body, sent as a form."""
    body: str | None = None
    """A body, sent as it is."""
    expect: Iterable[str | float] | str | float | None = None
    """The statuses that mean success, such as `200` or `4xx`. Default: `['2xx']`."""
    poll: Poll | None = None
    """Polls for work that continues after the response. The job holds no slot meanwhile."""


class Sync(Job):
    """Copies rows from a source to a target, and returns their count."""

    _model = MODELS["Sync"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    size: Literal["low", "medium", "high", "8c32g", "16c64g", "32c128g"] | Size | None = None
    """The size of the Spark application. Default: the cluster's `conf`, else Spark's defaults."""
    functions: Iterable[str | Function] | None = None
    """The Functions that its Spark SQL calls."""
    target: Target
    """Where the rows go."""
    mode: Literal["append", "overwrite", "upsert", "replicate"] | None = None
    """`overwrite` replaces the table's rows; `upsert` updates those with the same `keys`. In a
    `sync` job, [`replicate`](replication.md) keeps the target equal to a Postgres source. Default:
    `append`."""
    allow_empty: bool | None = None
    """Lets an empty source delete the target's rows. Without this, such a load fails. With
    [`once`](once.md#when-the-table-changes), it lets the job go on in a table that was emptied."""
    keys: Iterable[str | float] | str | float | None = None
    """The target's columns that identify a row."""
    columns: Iterable[ColumnMapping | str] | None = None
    """The columns to load. Default: every source column, into the target column of the same
    name."""
    checks: Iterable[Check] | None = None
    """The [checks](checks.md) that the target must pass before the load commits."""
    cluster: str | Cluster | None = None
    """The Spark Cluster to load through. Default: `local` for a `transform` or Hive, else none."""
    source: Source
    """The rows to read."""
    partition_key: str | None = None
    """A column of the source. The rows are read in parts, each a range of this column."""
    partitions: int | None = None
    """How many parts to read the source in. Default: `concurrency`, or 4."""
    concurrency: int | None = None
    """How many parts are read at once. Default: up to 4."""
    incremental: Incremental | None = None
    """Reads only what is new. Except with `tables`, it needs `mode: upsert` and `keys`."""
    replication_slot: ReplicationSlotLimits | None = None
    """With `mode: replicate`: [limits](replication-slots.md#limits) on what it keeps in its
    source."""


class Excel(Job):
    """Loads a sheet of an xlsx, xls or CSV file into a table, and returns the count of its rows."""

    _model = MODELS["Excel"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    size: Literal["low", "medium", "high", "8c32g", "16c64g", "32c128g"] | Size | None = None
    """The size of the Spark application. Default: the cluster's `conf`, else Spark's defaults."""
    functions: Iterable[str | Function] | None = None
    """The Functions that its Spark SQL calls."""
    target: Target
    """Where the rows go."""
    mode: Literal["append", "overwrite", "upsert", "replicate"] | None = None
    """`overwrite` replaces the table's rows; `upsert` updates those with the same `keys`. In a
    `sync` job, [`replicate`](replication.md) keeps the target equal to a Postgres source. Default:
    `append`."""
    allow_empty: bool | None = None
    """Lets an empty source delete the target's rows. Without this, such a load fails. With
    [`once`](once.md#when-the-table-changes), it lets the job go on in a table that was emptied."""
    keys: Iterable[str | float] | str | float | None = None
    """The target's columns that identify a row."""
    columns: Iterable[ColumnMapping | str] | None = None
    """The columns to load. Default: every source column, into the target column of the same
    name."""
    checks: Iterable[Check] | None = None
    """The [checks](checks.md) that the target must pass before the load commits."""
    cluster: str | Cluster | None = None
    """The Spark Cluster to load through. Default: `local` for a `transform` or Hive, else none."""
    sheet: str | None = None
    """The sheet's name. Default: the first visible sheet that is not empty."""
    header_row: int | None = None
    """The row that names the columns, counting from 1. With 0, the columns are named A, B, C.
    Default: detected."""
    first_row: int | None = None
    """The first row of data, if that is not the one under the header."""
    footer_rows: int | None = None
    """How many rows at the end are not data, not counting empty ones. Default: detected."""
    keep_totals: bool | None = None
    """If true, totals and subtotals are loaded as rows of data."""
    date_format: str | None = None
    """The format of dates that are stored as text: a Java pattern, such as `dd/MM/yyyy`."""
    decimal_mark: Literal[".", ","] | None = None
    """The decimal mark of numbers that are stored as text. Without this, it must be clear from each
    column's values."""
    empty: Iterable[str | float] | str | float | None = None
    """Texts that stand for NULL, such as `NA`."""
    trim: bool | None = None
    """Whether to remove the spaces around text. If false, text is kept exactly. Default: true in an
    `excel` job, and false in a `sync` job."""
    encoding: str | None = None
    """The character encoding of a CSV file. Default: `utf-8`."""
    delimiter: str | None = None
    """The delimiter of a CSV file. Default: a comma, semicolon, tab or bar, detected from the
    rows."""
    quotes: bool | None = None
    """If false, quotes in a CSV file are ordinary text. Without this key, that is detected only in
    a TSV file."""
    exact: bool | None = None
    """If true, a CSV file is read as a program wrote it: row 1 is the header, all other rows are
    data, text is kept exactly, and `""` is empty text. Default: only in a `sync` job, for a file
    that Headrace wrote."""
    file: str
    """An uploaded file, or an s3:// or sftp:// path."""


class SparkSql(Job):
    """Runs statements in a Spark application of its own, and returns the last one's table."""

    _model = MODELS["SparkSql"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    reads: Iterable[str] | str | None = None
    """The tables that it reads, such as `dw/raw.orders`, where its [lineage](lineage.md#scripts) is
    otherwise unknown."""
    writes: Iterable[str] | str | None = None
    """The tables that it writes, where that is otherwise unknown."""
    use: str | Script | None = None
    """A stored script: `NAME`, or `NAME@VERSION`."""
    path: str | PathLike[str] | None = None
    """The file that holds the code, which `headrace apply` reads. It starts from the project's
    folder, or else from this file's."""
    size: Literal["low", "medium", "high", "8c32g", "16c64g", "32c128g"] | Size | None = None
    """The size of the Spark application. Default: the cluster's `conf`, else Spark's defaults."""
    conf: Mapping[str, str | float] | None = None
    """Spark settings, which override the cluster's."""
    dependencies: Iterable[str | float] | str | float | None = None
    """Jars to put on the class path: uploaded files, groups of them or s3:// paths."""
    hive: str | Connection | None = None
    """The Connection to a Hive metastore."""
    cluster: str | Cluster | None = None
    """The Cluster that it runs on. Default: `local`."""
    functions: Iterable[str | Function] | None = None
    """The Functions that its Spark SQL calls."""
    sql: str | None = None
    """The SQL statements. Leave them out if you set `path` or `use`."""
    limit: int | None = None
    """The most rows to keep. Default: `1000`."""


class SparkContainerSql(Job):
    """Runs statements in a warm container, and returns the last one's table."""

    _model = MODELS["SparkContainerSql"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    reads: Iterable[str] | str | None = None
    """The tables that it reads, such as `dw/raw.orders`, where its [lineage](lineage.md#scripts) is
    otherwise unknown."""
    writes: Iterable[str] | str | None = None
    """The tables that it writes, where that is otherwise unknown."""
    use: str | Script | None = None
    """A stored script: `NAME`, or `NAME@VERSION`."""
    path: str | PathLike[str] | None = None
    """The file that holds the code, which `headrace apply` reads. It starts from the project's
    folder, or else from this file's."""
    container: str | Container
    """The Container, which is started if it is not running."""
    sql: str | None = None
    """The SQL statements. Leave them out if you set `path` or `use`."""
    limit: int | None = None
    """The most rows to keep. Default: `1000`."""


class SparkApp(Job):
    """Runs a jar or a Python program on Spark, and returns the table that it prints."""

    _model = MODELS["SparkApp"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    size: Literal["low", "medium", "high", "8c32g", "16c64g", "32c128g"] | Size | None = None
    """The size of the Spark application. Default: the cluster's `conf`, else Spark's defaults."""
    conf: Mapping[str, str | float] | None = None
    """Spark settings, which override the cluster's."""
    dependencies: Iterable[str | float] | str | float | None = None
    """Jars to put on the class path: uploaded files, groups of them or s3:// paths."""
    hive: str | Connection | None = None
    """The Connection to a Hive metastore."""
    cluster: str | Cluster | None = None
    """The Cluster that it runs on. Default: `local`."""
    reads: Iterable[str] | str | None = None
    """The tables that it reads, such as `dw/raw.orders`, where its [lineage](lineage.md#scripts) is
    otherwise unknown."""
    writes: Iterable[str] | str | None = None
    """The tables that it writes, where that is otherwise unknown."""
    program: str
    """A jar or a Python file: uploaded, or an s3:// path."""
    main_class: str | None = None
    """The main class of a jar. Default: the one that the jar's manifest names."""
    app_name: str | None = None
    """The application's name on the cluster."""
    args: Iterable[str | float] | str | float | None = None
    """The program's arguments. Each item is one argument, whatever it holds."""
    modules: Iterable[str | float] | str | float | None = None
    """Python files or zip archives that the program imports."""
    queue: str | None = None
    """The YARN queue."""
    spark_version: str | None = None
    """One of the cluster's `versions`."""
    image: str | None = None
    """On Kubernetes: an image in place of the cluster's."""


class WorkflowJob(Job):
    """Runs another workflow and waits for it, holding no slot. Returns that run's id."""

    _model = MODELS["WorkflowJob"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    workflow: str | Workflow
    """The workflow to run. This job's `params` are that run's input."""


class Wait(Job):
    """Waits for a run or a job of a workflow, a table, a time or a file, holding no slot."""

    _model = MODELS["Wait"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    workflow: str | Workflow | None = None
    """The workflow to wait for. Its latest scheduled run at or before this run's plan time must
    succeed."""
    job: str | None = None
    """With `workflow`: only this job of that run must succeed."""
    table: str | None = None
    """In place of `workflow`: the id of a table, such as `dw/sales.orders`. It must have [an update
    for this run's period](backfills.md#waiting-for-a-table)."""
    offset: dt.timedelta | str | float | None = None
    """Shifts that plan time, as in `-1d`. A workflow can wait for itself only with a negative
    offset."""
    until: str | None = None
    """In place of `workflow`: the time of day, or the date and time, to wait for."""
    file: str | None = None
    """In place of `workflow`: the file to wait for, or [a pattern](waiting-for-files.md) that one
    must match. It is uploaded, or on S3 or SFTP."""


class Approval(Job):
    """Waits for a person to approve or reject, holding no slot. Returns the decision."""

    _model = MODELS["Approval"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, a rejection does not fail the run. The jobs after it are still skipped."""
    timeout: dt.timedelta | str | float | None = None
    """How long it waits for a decision. Default: for ever."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    text: str | None = None
    """The question to ask. It is also sent in the alert."""
    table: str | Job | None = None
    """An upstream job whose table is shown with the text."""
    approvers: Iterable[str] | str | None = None
    """The members who may decide. One decision is enough."""
    role: Literal["viewer", "trigger", "operator", "editor", "admin"] | None = None
    """People with this role or a higher one may decide too. Without `approvers`, the default is
    `operator`."""
    notify: Iterable[str | Notifier] | str | Notifier | None = None
    """The Notifiers that announce the request. Default: those of the alerts for `approval`, or else
    for `failed`."""


class Notify(Job):
    """Sends a message, with the tables of upstream jobs."""

    _model = MODELS["Notify"]

    name: str
    """A name that is unique in the workflow."""
    description: str | None = None
    after: Iterable[str | Job] | str | Job | None = None
    """The jobs that must end first."""
    when: Literal["succeeded", "failed", "none_failed", "finished"] | None = None
    """How the jobs in `after` must have ended for this job to run. Default: `succeeded`."""
    if_: str | None = None
    """A condition. If it is false, the job is skipped, and so are the jobs that need its
    success."""
    fail_if: str | None = None
    """A check of the job's own result. If it is true, the job fails and is not retried."""
    for_each: Iterable[Any] | str | None = None
    """A list, or an expression that gives one. The job runs for each `${item}`."""
    max_parallel: int | None = None
    """How many items of `for_each`, or tables of a `sync` job, may run at once. Default: all items,
    or 4 tables."""
    optional: bool | None = None
    """If true, the job's failure neither fails the run nor stops the jobs after it."""
    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take. Default: 6h. 0 means no limit."""
    retry: Retry | None = None
    """How a failed attempt is retried. Default: as the workspace says, or else not at all."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    pool: str | None = None
    """The pool of executors that may run the job. Default: `default`."""
    params: Mapping[str, str | float] | None = None
    """Values for the parameters of the script that it uses, or the workflow that it runs."""
    notifier: str | Notifier
    """The Notifier that sends the message."""
    subject: str | None = None
    """The message's title."""
    text: str | None = None
    """The message."""
    attach: Iterable[Attachment] | None = None
    """Tables to attach. A truncated table fails the job."""


class Parameter(Part):
    """A named value. `NAME: TEXT` is short for `NAME: {value: TEXT}`."""

    _model = MODELS["Parameter"]

    value: str | float | dt.date | None = None
    """A template. Without one, each run must give a value."""
    type: Literal["text", "number", "identifier"] | None = None
    """The value of a `number` is an expression. An `identifier` may be used in SQL without quotes.
    Default: `text`."""
    choices: Iterable[str | float] | str | float | None = None
    """The only values that it may have."""
    constant: bool | None = None
    """If true, a run's input cannot override the value."""
    masked: bool | None = None
    """If true, the value is stored and hidden like a secret."""
    unset: bool | None = None
    """Marks a value that a portable export dropped. Give it a value before you apply it."""
    description: str | None = None


class Defaults(Part):
    """Defaults for the jobs and workflows that do not set these keys themselves."""

    _model = MODELS["Defaults"]

    timeout: dt.timedelta | str | float | None = None
    """The longest that an attempt may take."""
    retry: Retry | None = None
    """How a failed attempt is retried."""
    poll_interval: dt.timedelta | str | float | None = None
    """How often to ask for the status of work that runs on another system."""
    late_excludes_waiting: bool | None = None
    """Whether a workflow's `late_after` leaves out the time spent waiting."""
    alerts: Iterable[Alert] | None = None
    """The alerts of workflows that have no `alerts` of their own."""


class Check(Part):
    """Something that must be true of a table's rows. Each has one rule."""

    _model = MODELS["Check"]

    not_null: Iterable[str] | str | None = None
    """Columns that may hold no NULL."""
    unique: Iterable[str] | str | None = None
    """Columns whose values, taken together, no two rows may share. A row with a NULL among them
    passes."""
    column: str | None = None
    """The column that `one_of` or `references` is about."""
    one_of: Iterable[str | float] | str | float | None = None
    """The values that it may have, besides NULL."""
    references: str | None = None
    """`SCHEMA.TABLE.COLUMN` or `TABLE.COLUMN`, which must have each of its values but NULL."""
    rows: RowLimits | None = None
    """Limits on the number of rows."""
    sql: str | None = None
    """A query for bad rows, which must find none."""
    warn: bool | None = None
    """If it fails, the job still commits and succeeds, and an alert is sent."""
    name: str | None = None
    """What results and alerts call it. Default: its rule, such as `unique(id)`."""


class Alert(Part):
    """Who is notified when something happens to a run or a table."""

    _model = MODELS["Alert"]

    when: Iterable[Literal["failed", "succeeded", "cancelled", "late", "missed", "retrying", "recovered", "approval", "warned", "stale"]] | Literal["failed", "succeeded", "cancelled", "late", "missed", "retrying", "recovered", "approval", "warned", "stale"]
    """`failed`, `succeeded`, `cancelled`, `late`, `missed`, `retrying`, `recovered`, `approval`,
    `warned`; and for a Table, `stale`."""
    notify: Iterable[str | Notifier] | str | Notifier
    """The Notifiers that send the alert."""


class Toleration(Part):
    """A taint of Kubernetes nodes that does not keep pods away."""

    _model = MODELS["Toleration"]

    key: str
    """The taint's key."""
    value: str | float | dt.date | None = None
    """The taint's value. Default: any."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """The taint's effect. Default: any."""


class Size(Part):
    """How large a Spark application is. A preset's name may stand in its place."""

    _model = MODELS["Size"]

    cores: int | None = None
    """The cores of each Spark executor."""
    memory: str | None = None
    """The memory of each Spark executor, such as `4g`."""
    executors: int | None = None
    """The number of Spark executors."""


class Schedule(Part):
    """When a workflow starts by itself."""

    _model = MODELS["Schedule"]

    name: str | None = None
    """The schedule's name. Default: a name that is computed from its other keys."""
    frequency: Literal["once", "daily", "weekly", "monthly", "cron"] | None = None
    """How often it fires. You can leave this out if you set `cron`."""
    cron: str | None = None
    """A cron expression with five fields, as in crontab."""
    start: dt.date | str | None = None
    """Nothing fires before this time, and it sets the time of day. Required, except with `cron`."""
    every: int | None = None
    """For `daily`: every so many days, counted from `start`. Default: `1`."""
    weekdays: Iterable[str] | str | None = None
    """For `weekly`: the days, such as `[mon, thu]`. Default: the weekday of `start`."""
    days: Iterable[int | str] | int | str | None = None
    """For `monthly`: the days, such as `[1, last, second mon, last fri]`. Default: the day of
    `start`."""
    repeat: Repeat | None = None
    """For `daily`, `weekly` and `monthly`: more fires on each of its days."""
    expires: dt.date | str | None = None
    """Nothing fires after this time. A date alone means the end of that day."""
    timezone: str | ZoneInfo | None = None
    """The time zone of the schedule's times. Default: the workflow's."""
    calendar: str | Calendar | None = None
    """A Calendar that says which days are business days."""
    on_holiday: Literal["skip", "next", "previous"] | None = None
    """On a day off: skip the fire, or move it to a business day. A moved fire keeps its plan time.
    Default: `skip`."""
    missed: Literal["all", "latest", "skip"] | None = None
    """Which of the fires that were missed during an outage still create runs. Default: `all`."""


class EventTrigger(Part):
    """Which events start a workflow, and with what input."""

    _model = MODELS["EventTrigger"]

    type: str | None = None
    """The event's type, which must match exactly. `headrace.run.succeeded` and its like are [the
    ends of runs](events.md#starting-a-workflow-when-a-run-ends)."""
    file: str | None = None
    """In place of `type`: a pattern of uploaded files, or of files on S3 or SFTP. [Each new
    file](waiting-for-files.md#a-run-for-each-file) that matches is an event."""
    pool: str | None = None
    """With `file`: the pool whose executors look at S3 or SFTP. Default: `default`."""
    poll_interval: dt.timedelta | str | float | None = None
    """With `file`: how often they look. Default: 30s."""
    source: str | None = None
    """The event's source, which must match exactly. Default: any source."""
    if_: str | None = None
    """A condition on the event. If it is false, this trigger starts no run."""
    params: Mapping[str, str | float] | None = None
    """Values for the run's parameters, usually taken from the event."""


class Upstream(Part):
    """The tables and workflows whose updates start a workflow."""

    _model = MODELS["Upstream"]

    tables: Iterable[str] | str | None = None
    """Tables, as `CONNECTION/SCHEMA.TABLE`. A job that writes one and succeeds is an update."""
    workflows: Iterable[str | Workflow] | str | Workflow | None = None
    """Workflows. A run that succeeds is an update."""
    any: bool | None = None
    """Starts a run when any of them has an update. Default: when all of them have."""


class Retry(Part):
    """How a failed attempt is retried. With retries, work may be done more than once."""

    _model = MODELS["Retry"]

    max: int
    """How many more attempts may follow the first."""
    interval: dt.timedelta | str | float | None = None
    """The wait before the second attempt."""
    backoff: float | None = None
    """Each wait is this many times the one before. Default: `1`."""
    max_interval: dt.timedelta | str | float | None = None
    """The longest wait."""
    on_timeout: bool | None = None
    """Whether an attempt that timed out is retried. Default: `True`."""


class Poll(Part):
    """How an `http` job polls for work that continues after the response."""

    _model = MODELS["Poll"]

    url: str
    """Where to ask for the status. Here, `Response` is the first response."""
    until: str
    """True when the work is done. Here, `Response` is the latest response."""
    fail_if: str | None = None
    """True when the work has failed."""


class Target(Part):
    """Where a job puts its rows."""

    _model = MODELS["Target"]

    connection: str | Connection | None = None
    """The Connection to the target database."""
    create: bool | None = None
    """Creates the table and its schema if they are missing, with `keys` as its primary key. It also
    [adds the source's new columns, and widens types](schemas.md#when-columns-change)."""
    table: str | None = None
    """`TABLE` or `SCHEMA.TABLE`."""
    schema: str | None = None
    """In place of `table`, for a source with `tables`: the schema that gets them. A `*` in it
    stands for the source's schema. Default: the connection's own."""
    replace_where: str | None = None
    """A SQL condition. Target rows that meet it are deleted, in the same transaction as the
    load."""
    file: str | None = None
    """The [file to write](file-targets.md): an uploaded file's name, or an `s3://` or `sftp://`
    path. With `/` at its end, it is a folder that gets new files from each load."""
    format: Literal["parquet", "jsonl", "csv", "xlsx"] | None = None
    """Default: what the file's name ends in, or `parquet` for a folder."""
    compression: Literal["gzip", "zstd"] | None = None
    """Default: what the file's name ends in (`.gz`, `.zst`), or Snappy within Parquet."""
    partition_by: Iterable[str] | str | None = None
    """Columns whose values become `key=value` folders, and are left out of the files."""
    file_size: str | None = None
    """Starts another file once one has passed this size, such as `128MB`."""
    file_rows: int | None = None
    """The most rows in one file."""
    escape_formulas: bool | None = None
    """In CSV, puts `'` before text that a spreadsheet would run as a formula, such as `=A1`."""


class ColumnMapping(Part):
    """A column to load. A name alone stands for `{from: NAME}`."""

    _model = MODELS["ColumnMapping"]

    from_: str | None = None
    """The column's name in the source. A column that a `transform` computes needs only `to`."""
    to: str | None = None
    """The column's name in the target, if it differs."""
    transform: str | None = None
    """A Spark SQL expression over the source's columns, whose value is loaded instead."""


class Source(Part):
    """The rows that a `sync` job reads."""

    _model = MODELS["Source"]

    connection: str | Connection | None = None
    """The Connection that gives the address and the credentials."""
    where: str | None = None
    """A SQL condition that the rows must meet."""
    zero_dates_as_null: bool | None = None
    """Reads MySQL's and MariaDB's `0000-00-00` as NULL. Other databases have no such date."""
    table: str | None = None
    """`TABLE` or `SCHEMA.TABLE`. Leave it out if you set `sql`."""
    sql: str | None = None
    """A single query, in place of `table`."""
    tables: Iterable[str | float] | str | float | None = None
    """Patterns for [many tables](schemas.md), such as `public.*`. One that starts with `!` leaves
    tables out."""
    sheet: str | None = None
    """The sheet's name. Default: the first visible sheet that is not empty."""
    header_row: int | None = None
    """The row that names the columns, counting from 1. With 0, the columns are named A, B, C.
    Default: detected."""
    first_row: int | None = None
    """The first row of data, if that is not the one under the header."""
    footer_rows: int | None = None
    """How many rows at the end are not data, not counting empty ones. Default: detected."""
    keep_totals: bool | None = None
    """If true, totals and subtotals are loaded as rows of data."""
    date_format: str | None = None
    """The format of dates that are stored as text: a Java pattern, such as `dd/MM/yyyy`."""
    decimal_mark: Literal[".", ","] | None = None
    """The decimal mark of numbers that are stored as text. Without this, it must be clear from each
    column's values."""
    empty: Iterable[str | float] | str | float | None = None
    """Texts that stand for NULL, such as `NA`."""
    trim: bool | None = None
    """Whether to remove the spaces around text. If false, text is kept exactly. Default: true in an
    `excel` job, and false in a `sync` job."""
    encoding: str | None = None
    """The character encoding of a CSV file. Default: `utf-8`."""
    delimiter: str | None = None
    """The delimiter of a CSV file. Default: a comma, semicolon, tab or bar, detected from the
    rows."""
    quotes: bool | None = None
    """If false, quotes in a CSV file are ordinary text. Without this key, that is detected only in
    a TSV file."""
    exact: bool | None = None
    """If true, a CSV file is read as a program wrote it: row 1 is the header, all other rows are
    data, text is kept exactly, and `""` is empty text. Default: only in a `sync` job, for a file
    that Headrace wrote."""
    file: str | None = None
    """The [files](file-sources.md) to read: an uploaded file, or an s3:// or sftp:// path. It may
    be a pattern such as `in/*.parquet`, or a folder that ends in `/`."""
    once: bool | None = None
    """Reads only the files that the target table [does not have yet](once.md)."""
    format: Literal["parquet", "jsonl", "json", "csv", "xlsx"] | None = None
    """The files' format. Default: what the ending of each name says."""
    file_column: str | None = None
    """Adds a column of this name, which holds the path of each row's file."""
    job: str | Job | None = None
    """An upstream job, whose [whole table](sync.md#from-another-job) is read."""
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] | None = None
    """The HTTP method, in upper or lower case. Default: `GET`."""
    url: str | None = None
    """The URL. With a `connection`, this is relative to the connection's URL."""
    query: Mapping[str, str | float] | None = None
    """Parameters to add to the URL's query string."""
    headers: Mapping[str, str | float] | None = None
    """The request's headers. Credentials such as `Authorization` are stored as secrets."""
    json: Any | None = None
    """A body, sent as JSON. A value that is one whole reference keeps its type."""
    form: Mapping[str, str | float] | None = None
    """A body, sent as a form."""
    body: str | None = None
    """A body, sent as it is."""
    rows: str | None = None
    """The list of a page's rows, such as `#{Response.json.items}`. Default: the whole body."""
    next: str | None = None
    """The next page's URL, such as `#{Response.json.next}`. Default: that of the `Link` header."""
    cursor: str | None = None
    """The next page's cursor, which the request refers to as `#{Page.cursor}`."""
    more: str | None = None
    """True while another page follows, such as `#{Response.json.has_more}`."""
    fail_if: str | None = None
    """True if a response is an error despite its status. Default: its body reports one."""


class Incremental(Part):
    """Reads only the rows at or above the watermark, which is the greatest value loaded so far."""

    _model = MODELS["Incremental"]

    column: str
    """A column of the source that grows when a row is added or changed."""
    initial: str | float | dt.date | None = None
    """Where to start while there is no watermark. Default: at the first row."""
    lookback: str | float | dt.timedelta | None = None
    """How far before the watermark to start: a duration or a number. Default: 10m for times."""


class ReplicationSlotLimits(Part):
    """Limits on the replication slot that a `replicate` job keeps in its source."""

    _model = MODELS["ReplicationSlotLimits"]

    max_retained: str | None = None
    """How much of the source's log it may hold back. At half of that it raises an alert. Beyond it,
    it is dropped, and the next run copies anew. 0 means no limit. Default: `10GB`."""
    max_lag: dt.timedelta | str | float | None = None
    """A target that is further behind raises a `late` alert."""


class Attachment(Part):
    """A table that a `notify` job sends as a file."""

    _model = MODELS["Attachment"]

    job: str | Job
    """An upstream job that returns a table."""
    format: Literal["csv", "exact-csv", "xlsx"] | None = None
    """[The kind of file](files.md#results-as-files). Default: `csv`."""


class RowLimits(Part):
    """How many rows a table may have."""

    _model = MODELS["RowLimits"]

    min: int | None = None
    """The fewest."""
    max: int | None = None
    """The most."""
    max_change: str | None = None
    """How much one job may raise or lower the count, such as `50%`. An empty table may get any
    number of rows."""


class Repeat(Part):
    """More fires after a schedule's first fire of the day."""

    _model = MODELS["Repeat"]

    every: dt.timedelta | str | float
    """The elapsed time between fires, at least 1s."""
    until: dt.time | str | None = None
    """The last time that may fire. If it is earlier than the first fire, it means the next day.
    Default: repeats stop before midnight."""
