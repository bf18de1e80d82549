"""Bedrock and Vertex, with their makers' libraries. Every server that they may ask is one of the test's."""

import base64
import hashlib
import hmac
import json
import os
import socket
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from agents.llm.prices import cost_of
from agents.llm.providers import credentials
from agents.llm.selection import Choice, choose_model
from agents.llm.types import Endpoint
from agents.models import Connection
from jobs.conf import conf
from jobs.models.budget import Usage
from jobs.starting import start
from tests.harness.model import ScriptedModel, say, use

PROJECT = "/v1/projects/p/locations/global"


class Cloud(ScriptedModel):
    """It gives out credentials that need renewing at once, and takes only the latest."""

    def __init__(self):
        super().__init__()
        self.issued, self.callers, self.paths = 0, [], []
        self.key, self.is_revoked = rsa.generate_private_key(65537, 2048), False

    async def handle(self, http):
        if http.path == "/aws":
            return self._aws_credentials()
        if http.path == "/google":
            return self._google_token((await http.post())["assertion"])
        if http.method == "GET":
            return web.json_response({"message": "Not found."}, status=404)
        self.paths.append(http.raw_path)
        self.callers.append(caller := http.headers.get("Authorization", ""))
        is_known = caller in (f"Bearer token-{self.issued}", "Bearer own-key") or await self._is_signed(http)
        if self.is_revoked or not is_known or "X-Api-Key" in http.headers:
            said = f"Expected x-amz-security-token:{http.headers.get('X-Amz-Security-Token')}"
            return web.json_response({"message": said}, status=401)
        if http.path.endswith(":streamRawPredict"):
            body = json.loads(await http.read())
            assert (body.pop("anthropic_version"), "model" in body) == ("vertex-2023-10-16", False)
            http._read_bytes = json.dumps(body | {"model": "scripted"}).encode()
            http._cache["path"] = "/messages"
        return await super().handle(http)

    def _aws_credentials(self):
        self.issued += 1
        secrets = {"SecretAccessKey": f"secret-{self.issued}", "Token": f"session-token-{self.issued}"}
        ends = (datetime.now(UTC) + timedelta(minutes=5)).isoformat()
        return web.json_response({"AccessKeyId": "ASIATEST", **secrets, "Expiration": ends})

    def _google_token(self, assertion):
        signed, _, signature = assertion.rpartition(".")
        signature = base64.urlsafe_b64decode(f"{signature}==")
        self.key.public_key().verify(signature, signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        if self.is_revoked:
            return web.json_response({"error": "invalid_grant"}, status=400)
        self.issued += 1
        return web.json_response({"access_token": f"token-{self.issued}", "expires_in": 60})

    async def _is_signed(self, http):
        """By AWS's description of Signature Version 4, and not by its library."""
        scheme, _, rest = http.headers.get("Authorization", "").partition(" ")
        if scheme != "AWS4-HMAC-SHA256":
            return False
        given, moment = dict(each.split("=") for each in rest.split(", ")), http.headers["X-Amz-Date"]
        headers = "".join(f"{name}:{http.headers[name]}\n" for name in given["SignedHeaders"].split(";"))
        body = hashlib.sha256(await http.read()).hexdigest()
        request = "\n".join([http.method, http.path, "", headers, given["SignedHeaders"], body])
        scope = [moment[:8], "eu-west-1", "bedrock-mantle", "aws4_request"]
        text = "\n".join([scheme, moment, "/".join(scope), hashlib.sha256(request.encode()).hexdigest()])
        key = f"AWS4secret-{self.issued}".encode()
        for part in [*scope, text]:
            key = hmac.digest(key, part.encode(), "sha256")
        return given["Signature"] == key.hex()


@pytest.fixture
def cloud(transactional_db, monkeypatch, tmp_path):
    assert (os.environ["AWS_EC2_METADATA_DISABLED"], os.environ["NO_GCE_CHECK"]) == ("true", "true")
    look_up, others = socket.getaddrinfo, []

    def on_loopback(host, *rest, **options):
        if host not in ("127.0.0.1", "localhost"):
            others.append(host)  # since a library may swallow the error
            raise socket.gaierror(f"{host} is not one of the test's servers.")
        return look_up(host, *rest, **options)

    with Cloud() as server:
        pem = server.key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        account = {"type": "service_account", "project_id": "p", "client_email": "robot@p.example"}
        account |= {"private_key": pem.decode(), "token_uri": f"{server.url}/google"}
        (tmp_path / "account.json").write_text(json.dumps(account))
        variables = {
            "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "account.json"),
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{server.url}/aws",
            "AWS_DEFAULT_REGION": "eu-west-1",
            "NO_PROXY": "*",
            "no_proxy": "*",
        }
        files = ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "CLOUDSDK_CONFIG"]
        for name, value in (variables | dict.fromkeys(files, str(tmp_path / "none"))).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(socket, "getaddrinfo", on_loopback)
        yield server
        assert (server.refusals, others) == ([], [])
    credentials._amazon_session.cache_clear()
    credentials._google_credentials.cache_clear()


@pytest.fixture
def call(cloud, user, work):
    """Plays a run of two steps on a connection from the environment."""

    def call(name, path, model="scripted"):
        conf.connections = {name: {"base_url": cloud.url + path, "api_key": ""}}
        Connection.objects.with_environment()
        asked = {"prompt": cloud.script(use("list_files"), say("Done.")), "model": f"{name}/{model}"}
        return work(start("agent", asked, principal=user))

    return call


@pytest.mark.parametrize(
    ("name", "path", "route"),
    [
        ("bedrock", "/anthropic", "/v1/messages"),
        ("bedrock", "/v1", "/chat/completions"),
        ("vertex", f"{PROJECT}/publishers/anthropic", "/models/scripted:streamRawPredict"),
        ("vertex", f"{PROJECT}/endpoints/openapi", "/chat/completions"),
    ],
)
def test_each_call_has_credentials_that_are_still_good(cloud, call, name, path, route):
    run = call(name, path)
    assert (run.error, run.result["text"], cloud.paths) == (None, "Done.", [path + route] * 2)
    assert len(set(cloud.callers)) == 2


def test_a_models_name_cannot_lead_the_hosts_token_to_another_route(cloud, call):
    call("vertex", path := f"{PROJECT}/publishers/anthropic", "../../x:delete?a#")
    assert cloud.paths[0] == f"{path}/models/..%2F..%2Fx:delete%3Fa%23:streamRawPredict"


@pytest.mark.parametrize("name", ["bedrock", "vertex"])
@pytest.mark.parametrize(("key", "caller"), [("", "Bearer none"), ("own-key", "Bearer own-key")])
def test_an_address_that_was_typed_never_gets_the_hosts_credentials(cloud, call, name, key, caller):
    Connection.objects.create(name=name, base_url=f"{cloud.url}/anthropic", api_key=key)
    call(name, "/v1")
    assert (cloud.issued, set(cloud.callers)) == (0, {caller})


def test_a_name_alone_does_not_get_the_hosts_credentials(db):
    Connection.objects.create(name="bedrock", api_key="key")
    assert (choose_model(Choice("default")).cloud, Connection(name="vertex").cloud) == ("", "")


@pytest.mark.parametrize(
    ("name", "told"), [("bedrock", "x-amz-security-token:***"), ("vertex", "No Google credentials")]
)
def test_revoked_credentials_fail_at_once_and_are_not_shown(cloud, call, name, told):
    cloud.is_revoked = True
    run = call(name, "/v1")
    assert (told in run.error["message"], run.events.filter(type="model_call").count()) == (True, 1)


@pytest.mark.parametrize(
    ("name", "variable", "told"),
    [
        ("bedrock", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "No AWS credentials"),
        ("vertex", "GOOGLE_APPLICATION_CREDENTIALS", "No Google credentials"),
    ],
)
def test_a_host_without_credentials_is_told_so(call, monkeypatch, name, variable, told):
    monkeypatch.delenv(variable)
    assert told in call(name, "/anthropic").error["message"]


@pytest.mark.parametrize(
    ("host", "scope"),
    [
        ("bedrock-mantle.us-east-2.api.aws", "/us-east-2/bedrock-mantle/"),
        ("bedrock-runtime.ap-south-1.amazonaws.com", "/ap-south-1/bedrock/"),
    ],
)
def test_the_region_and_the_service_come_from_the_address(cloud, host, scope):
    assert scope in credentials._signed_for_bedrock("POST", f"https://{host}/v1", b"{}")["Authorization"]


@pytest.mark.parametrize(
    ("url", "model"),
    [
        ("https://bedrock-mantle.us-east-1.api.aws/anthropic", "anthropic.claude-sonnet-5-5"),
        (f"https://aiplatform.googleapis.com{PROJECT}/publishers/anthropic", "claude-sonnet-5-5"),
        (f"https://aiplatform.googleapis.com{PROJECT}/endpoints/openapi", "google/gemini-3.8-flash"),
    ],
)
def test_the_clouds_models_have_prices(url, model):
    assert cost_of(Usage(1000, 100), Endpoint("c", url, model, "")) > 0
