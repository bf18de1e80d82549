"""What an HTTP service is registered with."""

from typing import Annotated, Literal

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from pydantic import AfterValidator, Field

from agents.catalog import ToolError
from agents.services.http import client
from agents.services.http.descriptions import load_description
from agents.services.http.effects import checked_declarations, effect_of
from agents.tools.services import ServiceKind, service_kind
from jobs.models import Service
from jobs.models.access import HEADER_NAME, HEADER_VALUE
from jobs.network import validate_base_url, validate_url
from jobs.schemas import Schema, field_errors

CAUSES = {
    401: "It does not accept the key, or needs one.",
    403: "The key is wrong, or lacks the right to read the base URL.",
    407: "The proxy needs a login.",
    429: "It asks for fewer requests.",
}


class Settings(Schema):
    openapi: str = Field(
        "",
        title="OpenAPI description",
        max_length=1000,
        description="Its address, as JSON or YAML. With it, the model can find the API's operations.",
    )
    effects: Annotated[
        dict[str, Literal["read", "mutate", "destructive"]], AfterValidator(checked_declarations)
    ] = Field(
        default_factory=dict,
        max_length=200,
        description="Where the method misleads, as in POST /search=read and POST /*/purge=destructive.",
    )


@service_kind
class Http(ServiceKind):
    name = "http"
    label = "HTTP API"
    example = "https://api.github.com/repos/OWNER/REPO"
    settings = Settings
    secrets = None  # headers
    takes_oauth = True
    longest_name = 50

    def check(self, service: Service) -> None:
        with field_errors("base_url"):
            validate_base_url(service.base_url)
        if address := service.options.openapi:
            with field_errors("settings", "openapi"):
                validate_url(address)
        for name, value in service.secrets.items():
            if not (HEADER_NAME.fullmatch(name) and HEADER_VALUE.fullmatch(value)):
                problem = "is not a header: give a name with no spaces, and a value in ASCII on one line"
                raise ValidationError({"secrets": f"{name[:100]!r} {problem}."})

    async def test(self, service: Service, user: User) -> str:
        found = await _try_base_url(service, user)
        if not service.options.openapi:
            return found
        if not (count := len((await load_description(service, user)).operations)):
            raise ToolError(f"{found} Its OpenAPI description has no operation under the base URL.")
        return f"{found} Its OpenAPI description has {count:,} operation(s) under the base URL."


async def _try_base_url(service: Service, user: User) -> str:
    if effect_of(service, "GET", "") != "read":
        return f"{service} was not called, since a GET of its base URL is declared a change."
    try:
        answer = await client.call(service, user, client.Request("GET", ""))
    except client.Unanswered as error:
        raise ToolError(error) from None
    found = f"{service} answered HTTP {answer.status}."
    if answer.status in CAUSES or answer.status >= 500:
        raise ToolError(f"{found} {CAUSES.get(answer.status, 'It is down, or its gateway is.')}")
    if 300 <= answer.status < 400:
        return f"{found} It redirects to {answer.headers.get('Location', '')[:300]}, which no call follows."
    if answer.status >= 400:
        return f"{found} Many APIs have nothing at their base URL, so the key may not have been checked."
    return found
