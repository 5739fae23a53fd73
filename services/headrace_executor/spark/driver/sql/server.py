"""The program of a container: it starts Spark Connect, says where, and lasts as long as Spark."""

import time
from typing import Any

from headrace_executor.spark.driver import channel
from headrace_executor.spark.driver.sql import messages
from headrace_executor.spark.driver.sql.functions import creation, session_with

SERVICE = "SparkConnectService$"
CHECK_INTERVAL = 1.0


def main(container: dict[str, Any]) -> None:
    spark: Any = session_with(container["functions"])
    try:
        spark.sql("show databases")  # a metastore that is out of reach fails the start
    except Exception as error:
        raise channel.Failure(messages.brief(messages.message_of(error))) from error
    context = spark._jsc.sc()
    package = spark._jvm.org.apache.spark.sql.connect.service
    service = getattr(getattr(package, SERVICE), "MODULE$")
    service.start(context)
    # Spark logs the errors of queries, which hold secrets that only their own jobs can mask.
    log4j = spark._jvm.org.apache.logging.log4j
    log4j.core.config.Configurator.setAllLevels("", log4j.Level.FATAL)
    functions = [each | {"creation": creation(each)} for each in container["functions"]]
    conf = {key: spark.sparkContext.getConf().get(key) for key in container["asked"]}
    given = {key: value for key, value in conf.items() if value is not None}
    channel.send({"port": service.localPort(), "functions": functions, "conf": given})
    try:
        while not context.isStopped():
            time.sleep(CHECK_INTERVAL)
    except Exception:
        raise channel.Failure("Spark's process has died") from None
    raise channel.Failure("Spark has stopped: its cluster ended the application, or is gone")


if __name__ == "__main__":
    main(channel.payload())
