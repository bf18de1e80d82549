"""The services' own commands, variables and health checks, as plain processes. No image is built."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from tests.harness.client import Client
from tests.harness.services import PostgreSQL, program
from tests.harness.stack import ROOT, Stack
from tests.harness.waiting import free_port, until
from tests.shipping.main_job import play_the_main_job

SECRETS = ("NIGHTCREW_SECRET_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD", "FLOWER_PASSWORD")


def configure(folder, **variables):
    shutil.copy(ROOT / "docker-compose.yml", folder)
    lines = "".join(f"{name}={value}\n" for name, value in variables.items())
    (folder / ".env").write_text((ROOT / ".env.example").read_text() + lines)
    command = [program("docker-compose"), "--profile", "search", "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True)


def filled_in():
    return {name: os.urandom(32).hex() for name in SECRETS}


@pytest.mark.parametrize("missing", SECRETS)
def test_no_password_has_a_default(tmp_path, missing):
    refusal = configure(tmp_path, **filled_in() | {missing: ""})
    assert (refusal.returncode != 0, missing in refusal.stderr) == (True, True)


def test_only_the_web_port_is_public_and_what_stays_up_is_checked(tmp_path):
    services = json.loads(configure(tmp_path, **filled_in()).stdout)["services"]
    published = {
        (name, port.get("host_ip")) for name, each in services.items() for port in each.get("ports", [])
    }
    assert published == {("web", None), ("flower", "127.0.0.1")}
    assert {
        name for name, each in services.items() if "healthcheck" not in each or each["restart"] == "no"
    } == {"migrate"}
    assert all("user" in each or "build" in each for each in services.values())
    assert "\nUSER nightcrew\n" in (ROOT / "Dockerfile").read_text()


def test_the_services_come_up_and_do_the_main_job():
    with PostgreSQL() as postgres, Stack(NIGHTCREW_PLUGINS=None) as stack:
        with psycopg.connect(postgres.url, autocommit=True) as connection:
            connection.execute("CREATE DATABASE nightcrew")
        own = {
            name: value for name, value in stack.variables.items() if name.startswith(("OPENAI", "NIGHTCREW"))
        }
        text = configure(stack.folder, **filled_in(), **own).stdout
        ports = {"5432": postgres.port, "6379": free_port(), "8000": stack.port, "5555": free_port()}
        text = re.sub(r'(?<=[:"])(5432|6379|8000|5555)(?=[/"])', lambda found: str(ports[found[0]]), text)
        text = re.sub(r"(?<=@)(postgres|redis)|0\.0\.0\.0", "127.0.0.1", text).replace(
            '"/data"', f'"{stack.folder}/data"'
        )
        services, path = json.loads(text)["services"], f"{Path(sys.executable).parent}:{os.environ['PATH']}"

        def start(name, command=None, *more):
            words = command or services[name]["command"]
            more += ("-p", ports["6379"]) if words[0] == "redis-cli" else ()
            variables = services[name]["environment"] | {"PATH": path}
            return stack.launch(name, [words[0], *more, *words[1:]], variables)

        start("redis", None, "--port", ports["6379"], "--bind", "127.0.0.1")
        assert start("migrate").wait() == 0
        for name in ("web", "worker", "beat", "flower"):
            start(name)
        for name in ("redis", "web", "worker", "beat", "flower"):
            until(lambda name=name: start(name, services[name]["healthcheck"]["test"][1:]).wait() == 0)
        token = start("web", ["nightcrew", "token", "first"])
        assert token.wait() == 0
        stack.api = Client(stack.url, stack.output(token).strip())
        play_the_main_job(stack)
