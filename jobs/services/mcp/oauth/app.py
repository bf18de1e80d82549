"""The SDK's OAuth client, set up for one user and one server."""

import re

import httpx2
from mcp.client.oauth import (
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    issuer_hash,
)

from jobs.conf import conf
from jobs.models import McpServer
from jobs.services.mcp.oauth.store import InThread, Store
from jobs.services.mcp.oauth.transport import CheckedTransport
from jobs.text.storable import storable

# Some of the SDK's errors end with advice on its own arguments.
FOR_PROGRAMMERS = re.compile(r"\. [A-Z][^.]*\w=.*")


def redirect_uri(issuer: str = "") -> str:
    """Each authorization server has its own, so that one cannot pass for another."""
    before, _, after = conf.link("nightcrew:mcp_callback", "ISSUER").rpartition("ISSUER")
    return before + (issuer_hash(issuer) if issuer else "{issuer_hash}") + after


def app_for(server: McpServer, user_id: int, in_thread: InThread) -> OAuthApp:
    return OAuthApp(
        "Nightcrew",
        store=Store(server.pk, user_id, in_thread),
        redirect_uri=redirect_uri(),
        server_settings={server.url: _settings(server)},
        http_client_factory=lambda: httpx2.AsyncClient(
            transport=CheckedTransport([server.url, server.issuer]), trust_env=False
        ),
    )


def _settings(server: McpServer) -> ServerSettings:
    client = RegisteredClient(
        issuer=server.issuer, client_id=server.client_id, client_secret=server.client_secret or None
    )
    return ServerSettings(
        client=client if server.client_id else None,
        issuer=server.issuer or None,
        scopes=server.scopes.split() or None,
    )


def in_words(error: OAuthError) -> str:
    """The server's own description is left out: it may quote a token, or speak to a model."""
    if isinstance(error, PreRegistrationRequiredError):
        return (
            f"Its authorization server takes only clients that are registered by hand. Register one with the "
            f"redirect URI {error.redirect_uri} and give the server its client_id, its client_secret and "
            f"the issuer {error.issuer}"
        )
    advice = " OAuth needs HTTPS, also in NIGHTCREW_PUBLIC_URL." * (error.reason == "insecure_server_url")
    return storable(f"{FOR_PROGRAMMERS.sub('', str(error)).rstrip('.')[:500]}.{advice}")
