"""What a database is registered with."""

import ssl
from typing import Literal

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import connection
from pydantic import Field

from agents.services.sql import client
from agents.services.sql.address import PORTS, Address, address_of
from agents.tools.services import ServiceKind, service_kind
from jobs.models import Service
from jobs.network import is_loopback
from jobs.rights import HOST_PERMISSION
from jobs.schemas import Schema, field_errors


class Settings(Schema):
    tls: Literal["auto", "verify-full", "verify-ca", "off"] = Field(
        default="auto",
        title="TLS",
        description="auto is verify-full, except on loopback. verify-ca does not check the host's name.",
    )
    ca_certificate: str = Field(
        default="",
        title="CA certificate",
        max_length=500_000,
        description="In PEM, if no public authority has signed the server's certificate.",
    )


@service_kind
class Sql(ServiceKind):
    name = "sql"
    label = "SQL database"
    example = "postgres://USER@HOST/DATABASE"
    settings = Settings
    secrets = {"password": "Password"}
    extra = "sql"

    def check(self, service: Service) -> None:
        with field_errors("base_url"):
            address_of(service.base_url)
        options = service.options
        with field_errors("settings", "ca_certificate"):
            if options.tls == "verify-ca" and not options.ca_certificate:
                raise ValidationError("verify-ca needs it.")
            try:
                if options.ca_certificate:
                    ssl.create_default_context(cadata=options.ca_certificate)
            except (ssl.SSLError, TypeError, ValueError):
                raise ValidationError("Give certificates in PEM, from -----BEGIN CERTIFICATE-----.") from None
            if "PRIVATE KEY" in options.ca_certificate:
                raise ValidationError("Leave the private key out: this field is not kept secret.")

    def permission(self, service: Service) -> str:
        """Each call looks again once it has connected, and so also sees through another name for the host."""
        try:
            address = address_of(service.base_url)
        except ValidationError:  # which `check` reports
            return ""
        return HOST_PERMISSION if address.dialect == "sqlite" or _is_nightcrews(address) else ""

    async def test(self, service: Service, user: User) -> str:
        found = await client.ask(service, user, "test", {})
        count = f"{found['tables']:,} table{'s' * (found['tables'] != 1)}"
        advice = " This login can reach the server's files. One with fewer rights is safer."
        return f"{found['version']}, with {count} to read.{advice if found['is_powerful'] else ''}"


def _is_nightcrews(address: Address) -> bool:
    own = connection.settings_dict
    host, port = own["HOST"].lower(), int(own["PORT"] or PORTS["postgresql"])
    is_here = not host or host.startswith("/") or is_loopback(host)
    is_same_host = address.host == host or (is_here and is_loopback(address.host))
    place = address.dialect, address.port, address.database
    return is_same_host and place == (connection.vendor, port, own["NAME"])
