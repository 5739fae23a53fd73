"""A real MySQL 8.4 of the tests' own, as strict as the hosted ones are."""

import shutil
import subprocess

from tests.support import conda
from tests.support.mariadb import SETTINGS, MariaDB

STRICT = ("--sql-require-primary-key=ON", "--gtid-mode=ON", "--enforce-gtid-consistency=ON")


class MySQL(MariaDB):
    def install(self, data, streams):
        prefix = conda.installed("mysql-8.4", "mysql-server=8.4", "sysroot_linux-64")
        server = [*conda.command_for(prefix, "bin/mysqld"), *SETTINGS]
        server += ["--innodb-use-native-aio=0", "--mysqlx=0", "--sync-binlog=0"]
        # Under emulation it takes minutes to make one.
        empty, unfinished = prefix / "empty-data", prefix / "unfinished-data"
        if not empty.exists():
            shutil.rmtree(unfinished, ignore_errors=True)
            making = [*server, f"--datadir={unfinished}", "--initialize-insecure"]
            assert subprocess.run(making, **streams).returncode == 0, self._log()
            unfinished.rename(empty)
        shutil.copytree(empty, data)
        return [*server, f"--datadir={data}", *STRICT], {"TMPDIR": str(self.folder)}
