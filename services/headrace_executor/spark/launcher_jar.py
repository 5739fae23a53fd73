"""Builds the small jar that every driver starts from, with the compiler that Spark brings."""

import zipfile
from pathlib import Path

from headrace_executor.errors import JobError
from headrace_executor.output.results import StreamTail, last_lines
from headrace_executor.processes.lifecycle import Command
from headrace_executor.runtime.cache import built_once
from headrace_executor.runtime.context import Context

MAIN_CLASS = "headrace.Launcher"
SOURCES = sorted(Path(__file__).with_name("driver").glob("*.java"))
COMPILER = "org.codehaus.commons.compiler.samples.CompilerDemo"
JAR = "headrace-launcher.jar"
OPENED = (
    *("java.lang", "java.lang.invoke", "java.lang.reflect", "java.io", "java.net", "java.nio"),
    *("java.util", "java.util.concurrent", "java.util.concurrent.atomic", "jdk.internal.ref"),
    *("sun.nio.ch", "sun.nio.cs", "sun.security.action", "sun.util.calendar"),
)
# What spark-submit gives to Java. Starting Java ourselves saves starting it twice.
JAVA_OPTIONS = (
    "-XX:+IgnoreUnrecognizedVMOptions",
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED),
    "--add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
    "--sun-misc-unsafe-memory-access=allow",
    "--enable-native-access=ALL-UNNAMED",
    "-Dio.netty.tryReflectionSetAccessible=true",
    "-Dio.netty.allocator.type=pooled",
    "-Dio.netty.handler.ssl.defaultEndpointVerificationAlgorithm=NONE",
    "-Dderby.connection.requireAuthentication=false",
)


async def launcher_jar(context: Context, java: Path, spark: Path) -> Path:
    async def build(folder: Path) -> None:
        jars, said = sorted(map(str, spark.glob("jars/*.jar"))), StreamTail(context.masker)
        argv = [str(java / "bin/java"), "-XX:TieredStopAtLevel=1", "-cp", f"{spark}/jars/*"]
        argv += [COMPILER, "-classpath", ":".join(jars), "-d", str(folder), *map(str, SOURCES)]
        command = Command(argv, folder, said.feed, said.feed, context.retried, trusted=True)
        if (await context.machine.processes.run(command)).status:
            raise JobError(f"the Java in {java} cannot run Spark: {last_lines(said.lines()[:2])}")
        with zipfile.ZipFile(folder / JAR, "w", zipfile.ZIP_DEFLATED) as jar:
            for compiled in sorted(folder.rglob("*.class")):
                jar.write(compiled, compiled.relative_to(folder))

    key = [source.read_text() for source in SOURCES]
    return await built_once(context.machine, "launcher", key, build) / JAR
