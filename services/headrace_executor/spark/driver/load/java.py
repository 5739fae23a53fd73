"""Work that is left to the JVM, so that no row becomes a Python object."""

import contextlib
from collections.abc import Iterator
from typing import Any

from pyspark.sql import DataFrame


def path_of(spark: Any, path: str) -> Any:
    return spark._jvm.java.io.File(path).toPath()


def frame_of_lines(spark: Any, path: str) -> Any:
    lines = spark._jvm.java.nio.file.Files.readAllLines(path_of(spark, path))
    rdd = spark.sparkContext._jsc.parallelize(lines, 1).rdd()
    strings = spark._jvm.org.apache.spark.sql.Encoders.STRING()
    return DataFrame(spark._jsparkSession.createDataset(rdd, strings).toDF(), spark)


def write_partitions(spark: Any, frame: Any, path: str) -> Iterator[None]:
    """Puts the lines of each partition into the file, in turn."""
    jvm, gateway = spark._jvm, spark.sparkContext._gateway
    rdd = getattr(frame._jdf, "as")(jvm.org.apache.spark.sql.Encoders.STRING()).toJavaRDD()
    wanted = gateway.new_array(jvm.int, 1)
    options = gateway.new_array(jvm.java.nio.file.OpenOption, 0)
    for wanted[0] in range(rdd.getNumPartitions()):
        jvm.java.nio.file.Files.write(
            path_of(spark, path), rdd.collectPartitions(wanted)[0], options
        )
        yield


@contextlib.contextmanager
def connected(spark: Any, jdbc: dict[str, Any]) -> Iterator[Any]:
    """A JDBC connection, in a transaction."""
    jvm = spark._jvm
    jvm.org.apache.spark.sql.execution.datasources.jdbc.DriverRegistry.register(jdbc["driver"])
    properties = jvm.java.util.Properties()
    for key, value in jdbc["properties"].items():
        properties.setProperty(key, value)
    connection = jvm.java.sql.DriverManager.getConnection(jdbc["url"], properties)
    try:
        connection.setAutoCommit(False)
        yield connection
    finally:
        connection.close()


def hadoop_path(spark: Any, uri: str) -> tuple[Any, Any]:
    """The file system of a URI, and its path there."""
    path = spark._jvm.org.apache.hadoop.fs.Path(spark._jvm.java.net.URI(uri))
    return path.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf()), path
