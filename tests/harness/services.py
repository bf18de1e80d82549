"""A private PostgreSQL and Redis. As a program, runs a command with DATABASE_URL and REDIS_URL set."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg

from tests.harness.processes import call, unwind_on_signals
from tests.harness.waiting import free_port, listens, until


class MissingProgram(Exception):
    pass


def program(*names):
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders), "/usr/sbin"])
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    raise MissingProgram(f"{names[0]} is not installed")


def chromium_program():
    return program("chromium", "chromium-browser", "google-chrome")


class Service:
    def __enter__(self):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="nightcrew-service-")), free_port()
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def launch(self, *command, **options):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen([*map(str, command)], cwd=self.folder, **quiet, **options)


class Redis(Service):
    """Keeps nothing on disk, so a restart wipes it."""

    def start(self):
        server = program("redis-server", "valkey-server")
        self.process = self.launch(server, "--port", self.port, "--bind", "127.0.0.1", "--save", "")
        self.url = f"redis://127.0.0.1:{self.port}/0"
        until(lambda: listens(self.port))

    def crash(self):
        self.process.kill()
        self.process.wait()

    def send_signal(self, number):
        self.process.send_signal(number)


class PostgreSQL(Service):
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    def __init__(self, fsync=False):
        self.fsync = fsync

    def prepare(self):
        command = [program("initdb"), "-D", self.folder, "-U", "nightcrew", "-A", "trust", "-E", "UTF8"]
        if self.user:
            shutil.chown(self.folder, self.user)
        assert self.launch(*command, "--no-locale", "--no-sync", user=self.user).wait() == 0
        self.url = f"postgres://nightcrew@127.0.0.1:{self.port}/postgres"

    def start(self):
        # What is written survives a crash of the processes without fsync, and only they are crashed here.
        options = ["-p", self.port, "-k", self.folder, "-h", "127.0.0.1", "-c", f"fsync={self.fsync}"]
        self.process = self.launch(program("postgres"), "-D", self.folder, *options, user=self.user)
        until(self.answers)

    def answers(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def crash(self):
        self.send_signal(signal.SIGCONT)
        self.process.send_signal(signal.SIGQUIT)  # no checkpoint, so the next start has to recover
        self.process.wait()

    def send_signal(self, number):
        if self.process.poll() is None:
            self.process.send_signal(number)
            for child in psutil.Process(self.process.pid).children():
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.send_signal(number)


class PgBouncer(Service):
    """In transaction mode, with so few server connections that its clients must share them."""

    def __init__(self, postgres):
        self.postgres = postgres

    def prepare(self):
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.postgres.port} user=nightcrew\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        if self.postgres.user:
            shutil.chown(self.folder, self.postgres.user)
        self.url = f"postgres://nightcrew@127.0.0.1:{self.port}/postgres"

    def start(self):
        self.process = self.launch(program("pgbouncer"), "pgbouncer.ini", user=self.postgres.user)
        until(lambda: listens(self.port))

    def crash(self):
        self.process.kill()
        self.process.wait()


@contextlib.contextmanager
def scratch_database(server_url):
    name = f"nightcrew_test_{uuid.uuid4().hex[:8]}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


if __name__ == "__main__":
    unwind_on_signals()
    with PostgreSQL() as database, Redis() as redis:
        sys.exit(call(sys.argv[1:], env=os.environ | {"DATABASE_URL": database.url, "REDIS_URL": redis.url}))
