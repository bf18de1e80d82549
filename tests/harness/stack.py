"""Nightcrew as real processes, with the scripted model and a local site as its outside world."""

import contextlib
import functools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import httpx2

from tests.harness import fake_cli
from tests.harness.client import Client
from tests.harness.model import ScriptedModel
from tests.harness.site import Site
from tests.harness.waiting import free_port, listens, until

ROOT = Path(__file__).parents[2]
NIGHTCREW = str(Path(sys.executable).with_name("nightcrew"))
API_KEY = "sk-scripted-secret"
FLOWER_LOGIN = ("flower", "pass,word:1")


class Stack(contextlib.ExitStack):
    """Keyword arguments are variables, and None takes one away."""

    program = NIGHTCREW

    def __init__(self, **variables):
        super().__init__()
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="nightcrew-stack-")), free_port()
        self.url, self.processes = f"http://127.0.0.1:{self.port}", []
        self.callback(shutil.rmtree, self.folder, ignore_errors=True)
        self.model, self.site = self.enter_context(ScriptedModel()), self.enter_context(Site())
        self.callback(self.stop_all)
        variables = {
            **{name: os.environ.get(name) for name in ("HOME", "LANG", "SSL_CERT_FILE")},
            "PATH": f"{fake_cli.install(self.folder / 'bin')}:{os.environ['PATH']}",
            "TMPDIR": str(self.folder),
            "PYTHONPATH": str(ROOT),
            "NIGHTCREW_HOME": str(self.folder / "home"),
            "NIGHTCREW_PUBLIC_URL": self.url,
            "NIGHTCREW_PLUGINS": "tests.harness.plugin,examples.plugin",
            "OPENAI_BASE_URL": f"{self.model.url}/v1",
            "OPENAI_API_KEY": API_KEY,
            "ANTHROPIC_BASE_URL": self.model.url,
            "NIGHTCREW_MODEL": "openai/scripted",
            "NIGHTCREW_SEARCH": "searxng",
            "NIGHTCREW_SEARCH_URL": self.site.url,
            "NIGHTCREW_PRIVATE_HOSTS": self.site.host,
            "NIGHTCREW_WORKSPACE_MB": 50,
            "NIGHTCREW_SANDBOX_MEMORY_MB": 400,
            "NIGHTCREW_SANDBOX_PROCESSES": 64,
            "NIGHTCREW_FLOWER_AUTH": ":".join(FLOWER_LOGIN),
        } | variables
        self.variables = {name: str(value) for name, value in variables.items() if value is not None}

    @property
    def sqlite_file(self):
        return Path(self.variables["NIGHTCREW_HOME"], "nightcrew.sqlite3")

    def begin_with(self, database):
        self.sqlite_file.parent.mkdir()
        shutil.copy(database, self.sqlite_file)

    def start_dev(self):
        self.dev = self.spawn("dev", "--port", self.port)
        until(lambda: "Nightcrew is running" in self.output(self.dev) or self.dev.poll() is not None)
        assert self.dev.poll() is None, self.output(self.dev)
        self.flower_url = self.printed("Flower")[0].rstrip("/")
        self.api = Client(self.url, self.printed("API")[2])

    def printed(self, label):
        """The words that follow a label in `dev`'s banner."""
        return next(
            line.split()[1:] for line in self.output(self.dev).splitlines() if line.split()[:1] == [label]
        )

    def start_web(self):
        self.command("migrate")
        self.web = self.spawn("web", "--port", self.port)
        self.api = Client(self.url, self.command("token", "root", "--superuser").stdout.strip())
        until(self.is_healthy)

    def start_flower(self):
        port = free_port()
        self.spawn("flower", "--port", port)
        self.flower_url = f"http://127.0.0.1:{port}"

    def is_healthy(self):
        return listens(self.port) and httpx2.get(f"{self.url}/healthz", trust_env=False).is_success

    def user(self, name):
        self.api.post("users/", username=name)
        return Client(self.url, self.api.post(f"tokens/?owner={name}")["secret"])

    def account(self, *permissions):
        """A service account that the superuser may act as, whose permissions can be changed by REST."""
        return self.api.post(
            "service-accounts/", name=f"account-{uuid.uuid4().hex[:8]}", permissions=permissions
        )["name"]

    @functools.cached_property
    def plain(self):
        """A user with no permissions."""
        return self.user("plain-user")

    def command(self, *words, check=True, **variables):
        options = {"env": self.variables | variables, "cwd": self.folder, "timeout": 120}
        done = subprocess.run([self.program, *map(str, words)], capture_output=True, text=True, **options)
        assert not (check and done.returncode), done.stderr
        return done

    def spawn(self, *words, **variables):
        variables = self.variables | {name: str(value) for name, value in variables.items()}
        return self.launch(words[0], [self.program, *words], variables)

    def launch(self, name, command, variables):
        log = self.folder / f"{len(self.processes)}-{name}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*map(str, command)],
                env=variables,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        process.log = log
        self.processes.append(process)
        return process

    def output(self, *processes):
        return "".join(process.log.read_text() for process in processes or self.processes)

    def kill(self, process):
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def stop_all(self):
        for process in self.processes:
            self.kill(process)
