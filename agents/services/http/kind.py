"""What an HTTP service is registered with."""

import asyncio

from django.core.exceptions import ValidationError

from agents.catalog import ToolError
from agents.services.http import client
from agents.tools.services import ServiceKind, service_kind
from jobs.models import Service
from jobs.models.access import HEADER_NAME, HEADER_VALUE
from jobs.network import validate_base_url
from jobs.schemas import field_errors


@service_kind
class Http(ServiceKind):
    name = "http"
    label = "HTTP API"
    example = "https://api.github.com/repos/OWNER/REPO"
    secrets = None  # headers
    longest_name = 50

    def check(self, service: Service) -> None:
        with field_errors("base_url"):
            validate_base_url(service.base_url)
        for name, value in service.secrets.items():
            if not (HEADER_NAME.fullmatch(name) and HEADER_VALUE.fullmatch(value)):
                problem = "is not a header: give a name with no spaces, and a value in ASCII on one line"
                raise ValidationError({"secrets": f"{name[:100]!r} {problem}."})

    async def test(self, service: Service) -> str:
        try:
            answer = await client.call(service, "GET", "", None, "", lambda: asyncio.sleep(0))
        except client.Unanswered as error:
            raise ToolError(error) from None
        if answer.status in (401, 403) or answer.status >= 500:
            raise ToolError(f"{service} answered HTTP {answer.status}.")
        return f"{service} answered HTTP {answer.status}."
