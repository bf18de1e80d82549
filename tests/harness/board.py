"""A kind of service for the tests of what all kinds share. It connects to nothing."""

import asyncio
from contextlib import contextmanager
from unittest import mock

from django.core.exceptions import ValidationError
from pydantic import Field

from agents.catalog import VERBS, ToolError
from agents.tools.services import verb
from jobs.models.service import SERVICE_KINDS, ServiceKind, service_kind
from jobs.rights import HOST_PERMISSION
from jobs.schemas import Schema

FIELDS = {"name": "quay", "kind": "board", "base_url": "https://quay.example/notices", "town": "Cork"}


class Settings(Schema):
    town: str = Field(description="Where it <b>stands</b>.")
    mirror_url: str = ""
    pins: int = Field(4, gt=0)
    glazed: bool = False


@contextmanager
def board_kind():
    with mock.patch.dict(SERVICE_KINDS), mock.patch.dict(VERBS):

        @service_kind
        class Board(ServiceKind):
            name, label, example, settings = "board", "Notice board", "https://HOST/notices", Settings
            secrets, personal, takes_oauth = {"key": "Key", "code": "Door code"}, True, True
            oauth = {"token_url": "https://login.example/token", "authorize_url": "https://login.example/"}
            presets = {"Harbour": {"town": "Oban", "oauth": oauth, "advice": "Ask the harbour office."}}

            def check(self, service):
                if service.options.mirror_url == service.base_url:
                    raise ValidationError({"mirror_url": "Give another address."})

            def addresses(self, service):
                return [service.base_url, service.options.mirror_url]

            def is_address_secret(self, service):
                return "private" in service.base_url

            def permission(self, service):
                return HOST_PERMISSION if service.options.town == "here" else ""

            async def test(self, service, user):
                if service.options.town == "Atlantis":
                    await asyncio.Event().wait()
                if service.options.town == "Babel":
                    raise KeyError(service.secrets["key"])
                if service.options.town == "Nowhere":
                    raise ToolError(f"{service.base_url} is gone.")
                if service.secrets.get("key") != "sesame":
                    raise ToolError("The key was refused.")
                return f"{user} sees 2 notices."

        @verb(Board, effect="read")
        async def read(service, call) -> str:
            """Read {service}."""
            return "Lost: an oar"

        yield Board
