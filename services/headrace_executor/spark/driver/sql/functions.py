"""Registers Java classes as SQL functions, each in the way that its kind needs."""

from typing import Any

from pyspark import SparkContext
from pyspark.sql import SparkSession

from headrace_executor.spark.driver.channel import Failure
from headrace_executor.spark.driver.sql.messages import brief, message_of

Function = dict[str, Any]

HIVE = "org.apache.hadoop.hive.ql."
PLAIN = "org.apache.spark.sql.api.java.UDF"
TYPES = {
    **{f"{PLAIN}{arguments}": "udf" for arguments in range(23)},
    "org.apache.spark.sql.expressions.UserDefinedAggregateFunction": "udaf",
    f"{HIVE}exec.UDF": "udf",
    f"{HIVE}udf.generic.GenericUDF": "udf",
    f"{HIVE}udf.generic.GenericUDTF": "udf",
    f"{HIVE}exec.UDAF": "udaf",
    f"{HIVE}udf.generic.AbstractGenericUDAFResolver": "udaf",
}


def session_with(functions: list[Function]) -> SparkSession:
    """Hive's kinds need Hive's catalog. Without a metastore, it is one in the working folder."""
    builder = SparkSession.builder
    if any(kind_of(function).startswith(HIVE) for function in functions):
        builder = builder.enableHiveSupport()
    spark = builder.getOrCreate()
    for function in functions:
        register(spark, function)
    return spark


def register(spark: SparkSession, function: Function) -> None:
    try:
        if statement := creation(function):
            spark.sql(statement)
        else:
            spark.udf.registerJavaFunction(function["name"], function["class"], function["returns"])
    except Failure:
        raise
    except Exception as error:
        raise Failure(f'function "{function["name"]}": {brief(message_of(error))}') from error


def creation(function: Function) -> str | None:
    """The statement that registers it. Spark's own UDF1, UDF2 and so on have none."""
    if kind_of(function).startswith(PLAIN):
        return None
    return f"CREATE OR REPLACE TEMPORARY FUNCTION `{function['name']}` AS '{function['class']}'"


def kind_of(function: Function) -> str:
    """The class or interface that makes it a function."""
    start = f'function "{function["name"]}": the class {function["class"]}'
    SparkContext._ensure_initialized()
    jvm: Any = SparkContext._jvm
    try:
        loaded = jvm.org.apache.spark.util.Utils.classForName(function["class"], False, False)
    except Exception as error:
        if "ClassNotFoundException" in message_of(error):
            raise Failure(f"{start} is not in {function['file']}") from None
        raise Failure(f"{start} cannot be loaded: {brief(message_of(error))}") from error
    for kind in ancestors(loaded):
        if kind in TYPES:
            if TYPES[kind] != function["type"]:
                raise Failure(f"{start} is a {TYPES[kind]}. Write `type: {TYPES[kind]}`")
            return kind
    raise Failure(
        f"{start} is no function. It must be a UDF0 to UDF22 or a UserDefinedAggregateFunction "
        "of Spark's, or a UDF, UDAF or UDTF of Hive's"
    )


def ancestors(loaded: Any) -> list[str]:
    parents = [loaded.getSuperclass(), *loaded.getInterfaces()]
    return [loaded.getName(), *(name for each in parents if each for name in ancestors(each))]
