"""Refuses secrets in the Spark settings that a cluster shows to others."""

import re
from collections.abc import Mapping

from headrace_executor.errors import JobError
from headrace_executor.output.masking import Masker
from headrace_executor.spark.conf import LaunchSettings

COMMAND_LINE = r"(default|extra)(JavaOptions|ClassPath|LibraryPath)$"
OWN_KEY = "Put it in a key of your own, such as spark.myapp.password, which Spark sends privately"
FROM_KUBERNETES = "name a Kubernetes Secret in spark.kubernetes.executor.secretKeyRef.NAME"
SHOWN = {
    r"executorEnv\.|kubernetes\.driverEnv\.|yarn\.appMasterEnv\.": "in pods and launch scripts",
    r"kubernetes\.(.+\.)?(label|annotation|selector|volumes)\.": "in pods",
    r"yarn\.(tags|queue)$|yarn\..*nodeLabelExpression$": "on YARN's pages",
    # A Spark executor needs the last four before it can ask its driver for the rest.
    rf"(executor|yarn\.am)\.{COMMAND_LINE}|rpc|network|ssl(?!.*Password)"
    r"|auth(?!enticate\.secret$)": "on a command line",
}


def refuse_secrets(
    conf: Mapping[str, str], settings: LaunchSettings, mode: str, masker: Masker
) -> None:
    """`conf` is what the cluster and the job have set."""
    if settings.is_local:
        return
    shown, advice = dict(SHOWN), OWN_KEY
    if mode == "cluster":
        shown[rf"driver\.{COMMAND_LINE}"] = "on a command line"
    if settings.master.startswith("k8s://"):
        shown[r"authenticate\.secret$"] = "in pods"
        advice += f"; or {FROM_KUBERNETES}"
    for key, value in conf.items():
        for pattern, place in shown.items():
            if re.match(rf"spark\.(?:{pattern})", key) and masker.finds(value.encode()):
                raise JobError(
                    f"{key} holds a secret, which the cluster would show {place}. {advice}"
                )
