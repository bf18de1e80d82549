"""The server scenarios of the protocol's own suite. docs/clients.md says why the others do not apply."""

import re
from fnmatch import fnmatch

import aiohttp
import pytest
from aiohttp import web

from tests.harness.conformance import conformance
from tests.harness.protocols import programs_token
from tests.harness.serving import Server
from tests.harness.stack import ROOT, Stack

SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "tools-call-error",
    "resources-list",
    "prompts-list",
    "dns-rebinding-protection",
]


class TokenProxy(Server):
    """The suite cannot send a token, so this adds one. All else passes unchanged, Host and Origin too."""

    async def handle(self, http):
        headers = {**http.headers, "Authorization": f"Bearer {self.token}"}
        sent = {"headers": headers, "data": await http.read()}
        async with aiohttp.request(http.method, self.stack.url + http.path, **sent) as answer:
            kind = {"Content-Type": answer.headers["Content-Type"]}
            return web.Response(status=answer.status, headers=kind, body=await answer.read())


@pytest.fixture(scope="module")
def proxy(migrated):
    with TokenProxy() as proxy, Stack(NIGHTCREW_PUBLIC_URL=proxy.url) as proxy.stack:
        proxy.stack.begin_with(migrated)
        proxy.stack.start_web()
        proxy.token = programs_token(proxy.stack.api)
        yield proxy


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_scenario_passes(proxy, scenario, tmp_path):
    done = conformance("server", "--url", f"{proxy.url}/mcp", "--scenario", scenario, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert re.search(r"Passed: ([1-9]\d*)/\1, 0 failed, 0 warnings", done.stdout), done.stdout


def test_the_manual_accounts_for_every_scenario(tmp_path):
    scenarios = re.findall(r"- (\S+) \[", conformance("list", "--server", cwd=tmp_path).stdout)
    section = (ROOT / "docs/clients.md").read_text().partition("## Conformance")[2]
    named = re.findall(r"`([\w*-]+)`", section)
    assert set(SCENARIOS) <= set(scenarios) & set(named)
    assert [each for each in scenarios if not any(fnmatch(each, name) for name in named)] == []
