"""An MCP server with its own authorization server, whose refresh tokens work once."""

import asyncio
import base64
import hashlib
import secrets
from collections import Counter
from urllib.parse import urlencode

import httpx2
from aiohttp import web

from tests.harness.serving import Server

CONSENT = """<!doctype html><title>Tracker</title><h1>Let Nightcrew use your Tracker account?</h1>
<form method="post"><button name="account" value="ada">Allow</button></form>"""


class OAuthServer(Server):
    def __init__(self):
        self.issuer = None  # another server's address, in place of its own
        self.tenant = ""  # a path under which its metadata is, as Atlassian's
        self.published = self.iss = None  # what it calls itself in its metadata, and in a callback
        self.registers, self.clients = True, {}  # a secret or None, by client id
        self.codes, self.access, self.refresh = {}, {}, {}
        self.issued, self.paths, self.calls, self.revoked = [], [], [], []
        self.refreshes = self.rejections = 0
        self.outage = None  # the token endpoint's status
        self.refuses_all = False
        self.is_for_mcp = True  # otherwise it refuses a `resource`, as Microsoft does, and names its issuer
        self.holding, self.held = set(), Counter()  # methods and grant types that get no answer yet

    @property
    def fields(self):
        return {"url": f"{self.url}/mcp", "oauth": True, "everyone": True, "effects": {"*": "read"}}

    def for_service(self, consent=False):
        """Register a client, and return a service's `oauth`."""
        self.is_for_mcp, self.clients["crew"] = False, "CLIENT-SECRET"
        oauth = {"token_url": f"{self.url}/token", "client_id": "crew", "client_secret": "CLIENT-SECRET"}
        return oauth | (
            {"authorize_url": f"{self.url}/authorize?offline=1", "scopes": "read"} if consent else {}
        )

    def consent(self, address, account="ada"):
        """Play the user, and return the address that their browser is sent back to."""
        return httpx2.post(address, data={"account": account}, trust_env=False).headers["Location"]

    def end_grants(self):
        self.access.clear()
        self.refresh.clear()

    async def handle(self, http):
        self.paths.append(http.path)
        match http.method, http.path:
            case "GET", "/.well-known/oauth-protected-resource/mcp":
                issuers = [self.issuer or self.url + self.tenant]
                return web.json_response({"resource": f"{self.url}/mcp", "authorization_servers": issuers})
            case "GET", path if path == f"/.well-known/oauth-authorization-server{self.tenant}":
                return web.json_response(self._metadata())
            case "GET", "/authorize":
                return web.Response(text=CONSENT, content_type="text/html")
            case "POST", "/authorize" | "/register" | "/token" | "/revoke" | "/mcp":
                return await getattr(self, f"_{http.path[1:]}")(http)
        return web.Response(status=404)

    def _metadata(self):
        paths = {"authorization": "authorize", "token": "token", "revocation": "revoke"}
        paths |= {"registration": "register"} if self.registers else {}
        return {f"{name}_endpoint": f"{self.url}/{path}" for name, path in paths.items()} | {
            "issuer": self.published or self.url,
            "authorization_response_iss_parameter_supported": bool(self.iss),
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none", "client_secret_post"],
        }

    async def _register(self, http):
        self.clients[client := secrets.token_hex()] = None
        granted = {"client_id": client, "token_endpoint_auth_method": "none"}
        return web.json_response(await http.json() | granted, status=201)

    async def _authorize(self, http):
        asked, account = dict(http.query), (await http.post())["account"]
        self.codes[code := secrets.token_hex()] = asked | {"account": account}
        answer = {"code": code} if account else {"error": "access_denied"}
        answer |= {"iss": self.iss or self.url} if self.iss or not self.is_for_mcp else {}
        raise web.HTTPSeeOther(f"{asked['redirect_uri']}?{urlencode(answer | {'state': asked['state']})}")

    async def _token(self, http):
        form = await http.post()
        if self.outage:
            return web.Response(status=self.outage)
        if self.clients.get(form.get("client_id"), "unknown") != form.get("client_secret"):
            return web.json_response({"error": "invalid_client"}, status=401)
        grants = {"refresh_token": self._renew, "authorization_code": self._redeem}
        grant = await grants[form["grant_type"]](form) if form["grant_type"] in grants else dict(form)
        if not grant or form.get("resource") != (f"{self.url}/mcp" if self.is_for_mcp else None):
            return web.json_response({"error": "invalid_grant"}, status=400)
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.access[access] = self.refresh[refresh] = grant
        self.issued += [access, refresh]
        return web.json_response({"access_token": access, "refresh_token": refresh, "expires_in": 3600})

    async def _redeem(self, form):
        grant, digest = (
            self.codes.pop(form["code"], {}),
            hashlib.sha256(form["code_verifier"].encode()).digest(),
        )
        return grant.get("code_challenge") == base64.urlsafe_b64encode(digest).decode().rstrip("=") and grant

    async def _renew(self, form):
        self.refreshes += 1
        await self._hold("refresh_token")
        return self.refresh.pop(form["refresh_token"], None)

    async def _hold(self, kind):
        self.held[kind] += kind in self.holding
        while kind in self.holding:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    async def _revoke(self, http):
        self.revoked.append((await http.post())["token"])
        return web.Response()

    async def _mcp(self, http):
        token, message = http.headers.get("Authorization", "").removeprefix("Bearer "), await http.json()
        await self._hold(message.get("method"))
        if self.refuses_all or not (grant := self.access.get(token)):
            self.rejections += bool(token)
            return web.Response(status=401, headers={"WWW-Authenticate": 'Bearer scope="read"'})
        if message.get("params", {}).get("name") == "write" and "write" not in grant["scope"].split():
            challenge = 'Bearer error="insufficient_scope", scope="write"'
            return web.Response(status=403, headers={"WWW-Authenticate": challenge})
        if "id" not in message:
            return web.Response(status=202)
        return web.json_response(
            {"jsonrpc": "2.0", "id": message["id"]} | self._answer(message, grant, token)
        )

    def _answer(self, message, grant, token):
        match message["method"]:
            case "initialize":
                about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "tracker", "version": "1"}}
                return {"result": about | {"protocolVersion": "2025-11-25"}}
            case "tools/list":
                names = ["whoami", "write", f"only_{grant['account']}"]
                return {
                    "result": {"tools": [{"name": each, "inputSchema": {"type": "object"}} for each in names]}
                }
            case "tools/call":
                self.calls.append(grant["account"])
                return {"result": {"content": [{"type": "text", "text": f"{grant['account']} with {token}"}]}}
        return {"error": {"code": -32601, "message": "No such method."}}


def connect(api, name, server, account="ada", query=""):
    url = server.consent(api.post(f"mcp-grants/{name}/connect/{query}")["url"], account)
    return api.post(f"mcp-grants/{name}/callback/{query}", url=url)
