"""How Spark reaches MySQL and MariaDB by JDBC."""

from headrace_executor.databases.generic.spark_access import SparkAccess, spark_session_name
from headrace_executor.databases.generic.tls_modes import mode_of
from headrace_executor.databases.mysql.connection import may_fetch_key
from headrace_executor.databases.mysql.reader import SETTINGS
from headrace_executor.databases.mysql.session_ids import locks_of


class MysqlSparkAccess(SparkAccess):
    relay_columns = "(piece bigint PRIMARY KEY, data longblob NOT NULL) ENGINE=InnoDB"
    relay_note = "INSERT IGNORE INTO {} VALUES ({}, '')"
    current_schema = "database()"

    async def login(self) -> tuple[str, dict[str, str | None]]:
        address = self.session.address
        mode = mode_of(address.options)
        [(_, cipher)] = await self.session.rows_of("SHOW SESSION STATUS LIKE 'Ssl_cipher'")
        flags = {
            "useSsl": bool(cipher),
            "trustServerCertificate": not mode.startswith("verify"),
            "disableSslHostnameVerification": mode != "verify-full",
            "allowPublicKeyRetrieval": may_fetch_key(address),
            "allowLocalInfile": False,
        }
        # Spark quotes names as MySQL does only for this scheme.
        url = f"jdbc:mysql://{address.hosts}/{address.database}?permitMysqlScheme"
        return url, {"user": address.user, **{key: str(on).lower() for key, on in flags.items()}}

    async def task_start(self) -> tuple[str, str | None]:
        [(mode,)] = await self.session.rows_of("SELECT @@sql_mode")
        locks = locks_of(spark_session_name(self.session.name))
        held = " OR ".join(f"GET_LOCK('{lock}', 0)" for lock in locks)
        return f"{SETTINGS}, sql_mode = '{mode}', @held = {held}", None
