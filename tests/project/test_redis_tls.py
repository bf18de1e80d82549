"""Every client of Redis, against a real one with a certificate for localhost from a private CA."""

import os
import subprocess
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured

from project.standalone import environment
from tests.harness.services import Redis, program
from tests.harness.waiting import listens, until

CLIENTS = """
import asyncio, django
django.setup()
from flower.utils.broker import Broker
from jobs.live.pubsub import pubsub
from jobs.broker.app import app
from project.rates import tally
from project.cli.terminal.checks import broker

async def flower():
    address = app.connection().as_uri(include_password=True)
    await Broker(address, broker_options={}, broker_use_ssl=app.conf.broker_use_ssl).queues(["chat"])

for use in (
    lambda: app.connection().channel().client.ping(),
    pubsub().ping,
    tally().redis.ping,
    lambda: asyncio.run(flower()),
):
    try:
        use()
        print("connected")
    except Exception as error:
        print("refused" if "CERTIFICATE_VERIFY_FAILED" in str(error) else repr(error))
print(*next(broker()))
"""


class TlsRedis(Redis):
    def prepare(self):
        make = [program("openssl"), "req", "-x509", "-nodes", "-newkey", "rsa:2048"]
        authority = "-subj /CN=CA -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign"
        server = (
            "-subj /CN=localhost -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key "
            "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:false"
        )
        assert [self.launch(*make, *each.split()).wait() for each in (authority, server)] == [0, 0]

    def start(self):
        options = (
            "--port 0 --bind 127.0.0.1 --tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no"
        )
        server = program("redis-server", "valkey-server")
        self.process = self.launch(server, "--tls-port", self.port, *options.split())
        until(lambda: listens(self.port))


@pytest.fixture(scope="module")
def redis():
    with TlsRedis() as redis:
        yield redis


@pytest.mark.parametrize(
    ("address", "outcome", "verdict"),
    [
        ("localhost:{port}/0?ssl_ca_certs={ca}", "connected", "ok Redis"),
        ("localhost:{port}/0", "refused", "For a private CA"),
        ("127.0.0.1:{port}/0?ssl_ca_certs={ca}", "refused", "mismatch"),
        ("localhost:{port}/0?ssl_cert_reqs=none", "connected", "warning"),
    ],
    ids=["private CA", "unknown CA", "another name", "turned off"],
)
def test_the_certificate_and_its_name_are_checked(redis, tmp_path, address, outcome, verdict):
    variables = os.environ | {
        "REDIS_URL": "rediss://" + address.format(port=redis.port, ca=redis.folder / "ca.pem"),
        "NIGHTCREW_HOME": str(tmp_path),
        "DJANGO_SETTINGS_MODULE": "project.settings",
    }
    done = subprocess.run(
        [sys.executable, "-c", CLIENTS], env=variables, capture_output=True, text=True, check=False
    )
    assert done.stdout.splitlines()[:4] == [outcome] * 4, done.stderr
    assert verdict in done.stdout.splitlines()[4]


@pytest.mark.parametrize("option", ["ssl_cert_reqs=requierd", "ssl_ca_certs=/no/such.pem"])
def test_a_mistaken_option_is_named(monkeypatch, option):
    monkeypatch.setenv("REDIS_URL", f"rediss://localhost/0?{option}")
    with pytest.raises(ImproperlyConfigured, match=option.partition("=")[0]):
        environment.redis_url("REDIS_URL")
