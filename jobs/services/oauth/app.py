"""The SDK's OAuth client, set up for one user and one MCP server or service."""

import re
from collections.abc import Callable
from functools import partial

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    AuthorizationServerMetadata,
    Discovery,
    InMemoryOAuthStore,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    PendingAuthorization,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StepContext,
    Tokens,
    UserAuth,
    client_credentials,
    issuer_hash,
)
from yarl import URL

from jobs.conf import conf
from jobs.models import McpServer, Service
from jobs.models.oauth import Resource
from jobs.services.oauth.store import InThread, Store
from jobs.services.oauth.transport import CheckedTransport, PinnedTransport, same_issuer
from jobs.text.storable import storable

# Some of the SDK's errors end with advice on its own arguments.
FOR_PROGRAMMERS = re.compile(r"\. [A-Z][^.]*\w=.*")


def redirect_uri(issuer: str = "") -> str:
    """Each authorization server has its own, so that one cannot pass for another."""
    before, _, after = conf.link("nightcrew:mcp_callback", "ISSUER").rpartition("ISSUER")
    return before + (issuer_hash(issuer) if issuer else "{issuer_hash}") + after


def auth_for(resource: Resource, user_id: int | None, in_thread: InThread) -> UserAuth:
    """Client credentials are nobody's, and so take no user."""
    steps: OAuthSteps | None
    transport: Callable[[list[str]], CheckedTransport] = CheckedTransport
    if isinstance(resource, Service):
        address, steps = resource.oauth["token_url"], _GivenEndpoints(resource)
        settings, account = _settings_of_service(resource), str(resource.pk)
        given = [] if resource.owner_id else [address]
    else:
        address, steps, settings, account = resource.url, None, _settings_of_server(resource), None
        given = [resource.url, resource.issuer, resource.published_issuer]
        if published := resource.published_issuer:
            steps = _PinnedIssuer(published)
            transport = partial(PinnedTransport, issuer=resource.issuer, published=published)
    app = OAuthApp(
        "Nightcrew",
        # A service that is tested before it is saved has no row to keep a token under.
        store=Store(resource, user_id, in_thread) if resource.pk else InMemoryOAuthStore(),
        redirect_uri=None if settings.grant else redirect_uri(),
        server_settings={address: settings},
        steps=steps,
        http_client_factory=lambda: httpx2.AsyncClient(transport=transport(given), trust_env=False),
    )
    return app.auth(address, user_id=str(user_id), account=account)


def _settings_of_server(server: McpServer) -> ServerSettings:
    client = RegisteredClient(
        issuer=server.issuer, client_id=server.client_id, client_secret=server.client_secret or None
    )
    return ServerSettings(
        client=client if server.client_id else None,
        issuer=server.issuer or None,
        scopes=server.scopes.split() or None,
    )


def _settings_of_service(service: Service) -> ServerSettings:
    """The token's address stands for the issuer, so each such address has its own redirect URI."""
    oauth = service.oauth
    parameters = {"resource": None, "audience": oauth.get("audience")}  # Microsoft refuses a `resource`
    return ServerSettings(
        client=RegisteredClient(
            issuer=oauth["token_url"],
            client_id=oauth["client_id"],
            client_secret=service.client_secret or None,
        ),
        grant=None if service.needs_consent else client_credentials,
        scopes=oauth.get("scopes", "").split(),
        authorization_params=parameters,
        token_params=parameters,
    )


class _GivenEndpoints(OAuthSteps):
    """A service is registered with its endpoints, where an MCP server publishes them."""

    def __init__(self, service: Service) -> None:
        self.server = AuthorizationServerMetadata(
            issuer=service.oauth["token_url"],
            token_endpoint=service.oauth["token_url"],
            authorization_endpoint=service.oauth.get("authorize_url"),
            code_challenge_methods_supported=("S256",),
        )

    async def discover(self, ctx: StepContext, /) -> Discovery:
        return Discovery(authorization_server=self.server, resource=ctx.server_url)

    async def finish_authorization(
        self, ctx: StepContext, pending: PendingAuthorization, callback_url: str, /, **params: str | None
    ) -> Tokens:
        """The real issuer is not known. The redirect URI's path shows who has answered."""
        without_issuer = str(URL(callback_url).without_query_params("iss"))
        return await super().finish_authorization(ctx, pending, without_issuer, **params)


class _PinnedIssuer(OAuthSteps):
    def __init__(self, published: str) -> None:
        self.published = published

    async def finish_authorization(
        self, ctx: StepContext, pending: PendingAuthorization, callback_url: str, /, **params: str | None
    ) -> Tokens:
        """The callback has the published name too. The SDK refuses any other."""
        url, issuer = URL(callback_url), pending.discovery.authorization_server.issuer
        query = [
            (name, issuer if name == "iss" and same_issuer(value, self.published) else value)
            for name, value in url.query.items()
        ]
        return await super().finish_authorization(ctx, pending, str(url.with_query(query)), **params)


def needs_user(error: OAuthError) -> bool:
    """The SDK takes five minutes of HTTP 500 for a refusal, but the tokens may well work afterwards."""
    return isinstance(error, AuthorizationRequiredError) and error.reason != "refresh_keeps_failing"


def in_words(error: OAuthError) -> str:
    """The server's own description is left out: it may quote a token, or speak to a model."""
    if isinstance(error, PreRegistrationRequiredError):
        return (
            f"Its authorization server takes only clients that are registered by hand. Register one with the "
            f"redirect URI {error.redirect_uri} and give the server its client_id, its client_secret and "
            f"the issuer {error.issuer}"
        )
    advice = " OAuth needs HTTPS, also in NIGHTCREW_PUBLIC_URL." * (error.reason == "insecure_server_url")
    if error.reason == "issuer_mismatch" and "metadata" in str(error):
        advice = " If both are the provider's, give the first as issuer and the second as published_issuer."
    return storable(f"{FOR_PROGRAMMERS.sub('', str(error)).rstrip('.')[:500]}.{advice}")
