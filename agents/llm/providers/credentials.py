"""The headers that say who is calling: a key, a connection's own, or the host's credentials for a cloud."""

import re
import threading
from collections.abc import Mapping
from functools import cache
from typing import Any

from multidict import CIMultiDict
from yarl import URL

from agents.llm.providers.errors import ProviderError
from agents.llm.types import Endpoint
from agents.models.connection import has_credential
from jobs import extras
from jobs.threads import awaitable

BEDROCK_HOST = re.compile(r"(?:^|\.)bedrock-(mantle|runtime)(?:-fips)?\.([a-z0-9-]+)\.")
GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"

# So that a burst of calls looks for credentials, or renews them, only once.
_amazons_turn, _googles_turn = threading.Lock(), threading.Lock()


async def credentials_for(endpoint: Endpoint, method: str, url: str, body: object) -> dict[str, str]:
    """The key goes in one header, since Bedrock refuses a request that has it in two."""
    if endpoint.headers and has_credential(endpoint.headers):
        return {}
    if endpoint.cloud:
        extras.require(endpoint.cloud)
        signed: dict[str, str] = await SIGNERS[endpoint.cloud](method, url, body)
        return signed
    key, name = endpoint.api_key or "none", endpoint.key_header
    return {name: f"Bearer {key}" if name == "Authorization" else key}


def with_own_headers(endpoint: Endpoint, usual: Mapping[str, str]) -> Mapping[str, str]:
    """A connection's own take precedence, except that its betas are added to those that a request needs."""
    if not endpoint.headers:
        return usual
    headers = CIMultiDict(usual)
    for name, value in endpoint.headers.items():
        is_added = name.lower() == "anthropic-beta" and name in headers
        headers[name] = f"{headers[name]},{value}" if is_added else value
    return headers


@cache
def _amazon_session() -> Any:
    import botocore.session

    return botocore.session.get_session()


def _signed_for_bedrock(method: str, url: str, body: object) -> dict[str, str]:
    from botocore import auth, awsrequest, exceptions

    try:
        with _amazons_turn:
            session = _amazon_session()
            if (found := session.get_credentials()) is None:
                raise exceptions.NoCredentialsError
            credentials, region = found.get_frozen_credentials(), session.get_config_variable("region")
        service = "bedrock-mantle"
        if host := BEDROCK_HOST.search(URL(url).host or ""):
            service, region = service if host[1] == "mantle" else "bedrock", host[2]
        if not region:
            raise ProviderError("The address names no AWS region. Set AWS_DEFAULT_REGION.", "key")
        request = awsrequest.AWSRequest(method, str(URL(url)), data=body if isinstance(body, bytes) else b"")
        auth.SigV4Auth(credentials, service, region).add_auth(request)
    except (exceptions.BotoCoreError, exceptions.ClientError, RuntimeError) as error:  # the last: expired
        is_away = isinstance(error, exceptions.CredentialRetrievalError | exceptions.ConnectionError)
        raise ProviderError(f"No AWS credentials: {error}", "passing" if is_away else "key") from None
    return dict(request.headers)


@cache
def _google_credentials() -> Any:
    import google.auth

    return google.auth.default(scopes=[GOOGLE_SCOPE])[0]


def _signed_for_vertex(method: str, url: str, body: object) -> dict[str, str]:
    from google.auth import exceptions
    from google.auth.transport.requests import Request

    headers: dict[str, str] = {}
    try:
        with _googles_turn:
            if not (credentials := _google_credentials()).valid:
                credentials.refresh(Request())
            credentials.apply(headers)
    except exceptions.GoogleAuthError as error:
        is_away = isinstance(error, exceptions.TransportError) or error.retryable
        raise ProviderError(f"No Google credentials: {error}", "passing" if is_away else "key") from None
    return headers


SIGNERS = {"bedrock": awaitable(_signed_for_bedrock), "vertex": awaitable(_signed_for_vertex)}
