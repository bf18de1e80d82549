"""A private MariaDB, whose root has no password."""

import getpass

import pymysql

from tests.harness.services import Service, program
from tests.harness.waiting import listens, until


class MariaDB(Service):
    def options(self):
        return ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=4M"]

    def prepare(self):
        options = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"]
        assert self.launch(program("mariadb-install-db"), *self.options(), *options).wait() == 0

    def start(self):
        place = [f"--port={self.port}", "--bind-address=127.0.0.1", f"--socket={self.folder}/socket"]
        self.process = self.launch(
            program("mariadbd"), *self.options(), *place, f"--user={getpass.getuser()}"
        )
        until(lambda: listens(self.port))

    def connect(self, **options):
        return pymysql.connect(host="127.0.0.1", port=self.port, user="root", autocommit=True, **options)

    def crash(self):
        self.process.kill()
        self.process.wait()
