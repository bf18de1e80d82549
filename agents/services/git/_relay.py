"""A server on loopback that passes one git command's requests on to the repository.

So git never has the token, and Nightcrew's rules on hosts, proxies, certificates and redirects hold for it.
"""

import secrets
from collections.abc import Mapping

from aiohttp import web

from agents.catalog import NoEffect
from agents.services.git import remote
from agents.services.git.program import GitFailed, git
from jobs.models import Service

KEY_HEADER = "X-Relay-Key"
PASSED_ON = ("Content-Type", "Accept", "Git-Protocol", "User-Agent")
ENDPOINTS = ("/info/refs", "/git-upload-pack", "/git-receive-pack")


class Relay:
    def __init__(self, service: Service, room: int) -> None:
        self.service, self.room = service, room  # the bytes that it may receive
        self.key = secrets.token_hex(16)
        self.trouble: NoEffect | None = None

    async def run(self, variables: Mapping[str, str], *arguments: str) -> str:
        """Run a git command, in which the repository is `origin`."""
        runner = web.ServerRunner(
            web.Server(self._attend, access_log=None, handler_cancellation=True), shutdown_timeout=0.1
        )
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            return await git({**variables, **self._configuration(runner.addresses[0][1])}, *arguments)
        except GitFailed as failure:
            said = (remote.without_token(self.service, each) for each in (str(failure), failure.output))
            raise self.trouble or GitFailed(*said) from None
        finally:
            await runner.cleanup()

    def _configuration(self, port: int) -> dict[str, str]:
        """As variables, since other users of the machine can read a command's arguments."""
        return {
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": "remote.origin.url",
            "GIT_CONFIG_VALUE_0": f"http://127.0.0.1:{port}",
            "GIT_CONFIG_KEY_1": "http.extraHeader",
            "GIT_CONFIG_VALUE_1": f"{KEY_HEADER}: {self.key}",
        }

    async def _attend(self, asked: web.BaseRequest) -> web.StreamResponse:
        key = asked.headers.get(KEY_HEADER, "").encode(errors="replace")
        if not (secrets.compare_digest(key, self.key.encode()) and asked.path in ENDPOINTS):
            return web.Response(status=403)
        if self.trouble:  # git's HTTP library sends a request again if its connection breaks
            return web.Response(status=502)
        body = await asked.content.read()
        try:
            return await self._pass_on(asked, body)
        except NoEffect as trouble:
            self.trouble = trouble
            if asked.transport:
                asked.transport.abort()
            return web.Response(status=502)

    async def _pass_on(self, asked: web.BaseRequest, body: bytes) -> web.StreamResponse:
        headers = {name: asked.headers[name] for name in PASSED_ON if name in asked.headers}
        async with remote.git_request(self.service, asked.method, asked.path_qs, headers, body) as got:
            reply = web.StreamResponse(headers={"Content-Type": got.content_type})
            await reply.prepare(asked)
            async for chunk in got.content.iter_any():
                self.room -= len(chunk)
                if self.room < 0:
                    raise remote.TooLarge
                await reply.write(chunk)
            return reply
