"""Downloads from package registries, with a server on loopback in a registry's place."""

import io
import json
import shutil
import ssl
import tarfile
import zipfile

import pytest
from aiohttp import web
from yarl import URL

from agents.models import Agent
from jobs.conf import conf
from jobs.models import Run, Task
from jobs.processes import registries
from jobs.starting import run_now
from tests.harness.model import use
from tests.harness.tracker import Tracker

USUAL = dict(registries.REGISTRIES)


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr(registries, "REGISTRIES", {"https://localhost": registries.ANY})
    tls = registries.tls.__wrapped__()
    tls = tls._replace(as_client=ssl.create_default_context(cadata=tls.trusted.decode("ascii", "ignore")))
    monkeypatch.setattr(registries, "tls", lambda: tls)
    with Tracker() as server:
        server.call(web.TCPSite(server.runner, "127.0.0.1", 0, ssl_context=tls.as_registry).start())
        port = server.runner.addresses[1][1]
        server.secure = f"https://localhost:{port}"
        registries.REGISTRIES[server.secure] = registries.ANY
        conf.private_hosts = {("localhost", port), ("127.0.0.1", server.port)}
        yield server


@pytest.fixture
def output_of(root, scripted, work):
    def output_of(command, **ticks):
        conf.command_wait_seconds = 0
        Agent.objects.create(owner=root, name="a", **ticks)
        input = {"agent": "a", "prompt": scripted.script(use("run_command", command=command))}
        work(run_now(Task.objects.create(owner=root, name="t", kind="agent", input=input), input))
        return work(Run.objects.get(kind="shell")).result["output"]

    return output_of


def test_the_tick_alone_allows_downloads_and_nothing_else(registry, output_of):
    at, python = registry.secure, "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).status)"
    tries = [f"-u me:key -d data -X GET {at}/a", f"-T /etc/hosts {at}/b", f"{at}/c?data", f"{registry.url}/d"]
    command = "; ".join([*(f"curl -sS {each}" for each in tries), f"python3 -c '{python}' {at}/@e%2ff"])
    output = output_of(command, sandbox_registries=True)
    assert [(each.method, each.target, each.body) for each in registry.seen] == [
        ("GET", "/a", b""),
        ("GET", "/@e%2ff", b""),
    ], output
    assert set(registry.seen[0].headers) == {"Host", "User-Agent", "Connection", "Accept"}
    assert all(each in output for each in ("A ticket", "200", "no upload", "from the usual registries"))


def test_pip_installs_a_package(registry, output_of):
    wheel, name = io.BytesIO(), "tide-1+quay-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("tide.py", "print('high', 'water')")
        files.writestr("tide-1+quay.dist-info/METADATA", "Metadata-Version: 2.1\nName: tide\nVersion: 1+quay")
        files.writestr("tide-1+quay.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        files.writestr("tide-1+quay.dist-info/RECORD", "")
    page = f'<!DOCTYPE html><a href="/files/{name.replace("+", "%2B")}">{name}</a>'
    registry.answers["/simple/tide/"] = lambda _: web.Response(text=page, content_type="text/html")
    registry.answers[f"/files/{name}"] = lambda _: web.Response(body=wheel.getvalue())
    install = f"python3 -m pip install --disable-pip-version-check -i {registry.secure}/simple -t . tide"
    output = output_of(f"{install} && python3 -m tide", sandbox_registries=True)
    if "No module named pip" in output:
        pytest.skip("The system's Python has no pip.")
    assert "high water" in output


@pytest.mark.skipif(not shutil.which("npm", path="/usr/bin"), reason="The system has no npm.")
def test_npm_installs_a_package_whatever_authorities_its_settings_name(registry, output_of, tmp_path):
    package, path = {"name": "@quay/tide", "version": "1.0.0"}, "/@quay/tide/-/tide-1.0.0.tgz"
    (folder := tmp_path / "package").mkdir()
    (folder / "package.json").write_text(json.dumps(package))
    (folder / "index.js").write_text("console.log('high', 'water')")
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as files:
        files.add(folder, "package")
    versions = {"1.0.0": package | {"dist": {"tarball": registry.secure + path}}}
    registry.answers["/@quay/tide"] = lambda _: web.json_response(package | {"versions": versions})
    registry.answers[path] = lambda _: web.Response(body=packed.getvalue())
    setting = "echo cafile=/etc/ssl/certs/ca-certificates.crt > ~/.npmrc"
    install = f"npm install --no-update-notifier --registry {registry.secure} @quay/tide"
    command = f"{setting} && {install} && node node_modules/@quay/tide"
    assert "high water" in output_of(command, sandbox_registries=True)


def test_without_the_tick_there_is_no_network(registry, output_of):
    assert ("curl" in output_of(f"curl -sS {registry.secure}/a"), registry.seen) == (True, [])


@pytest.mark.parametrize(
    ("path", "passes"),
    [
        ("gems/rake-13.0.0.gem", True),
        ("api/v1/search.json", False),
        ("gems/../api/v1/search.json", False),
        ("gems/a%2f..%2f..%2fapi", False),
    ],
)
def test_a_registry_that_is_a_web_site_too_is_asked_only_for_packages(path, passes):
    url = URL(next(each for each, paths in USUAL.items() if "gems" in paths))
    assert bool(registries.download_in(url, f"GET /{path} HTTP/1.1\r\n\r\n".encode())) == passes
