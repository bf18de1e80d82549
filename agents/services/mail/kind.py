"""What a mailbox is registered with."""

from typing import Annotated, Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from pydantic import AfterValidator, Field

from agents.services.mail.letters import checked_address
from agents.services.mail.mailbox import INBOX, Mailbox
from agents.services.mail.sending import smtp_session
from agents.services.mail.servers import imap_server, server_at
from agents.tools.services import ServiceKind, service_kind
from jobs.models import Service
from jobs.schemas import Schema

MICROSOFT_LOGIN = "https://login.microsoftonline.com/common/oauth2/v2.0"
MICROSOFT_SCOPES = "https://outlook.office.com/IMAP.AccessAsUser.All https://outlook.office.com/SMTP.Send"


def _smtp_url(address: str) -> str:
    if address:
        server_at(address, "smtp")
    return address


def _one_line(name: str) -> str:
    return " ".join(name.split())


class Settings(Schema):
    address: Annotated[str, AfterValidator(checked_address)] = Field(
        title="Mail address",
        description="Mail is sent from it. It is also the login, unless a URL has USER@.",
    )
    smtp_url: Annotated[str, Field(max_length=500), AfterValidator(_smtp_url)] = Field(
        "",
        title="SMTP URL",
        description="smtps://HOST, or smtp://HOST for STARTTLS. Without it nothing is sent.",
    )
    sender_name: Annotated[str, Field(max_length=100), AfterValidator(_one_line)] = Field(
        "", title="Sender's name", description="Recipients see it beside the address."
    )


def _microsoft(smtp_host: str, advice: str = "") -> dict[str, Any]:
    return {
        "base_url": "imaps://outlook.office365.com",
        "smtp_url": f"smtp://{smtp_host}",
        "oauth": {
            "authorize_url": f"{MICROSOFT_LOGIN}/authorize",
            "token_url": f"{MICROSOFT_LOGIN}/token",
            "scopes": f"{MICROSOFT_SCOPES} offline_access",
        },
        "advice": "Microsoft takes no password. Register an app in Microsoft Entra, give its client ID and "
        f"secret, and then connect your account. {advice}",
    }


@service_kind
class Mail(ServiceKind):
    name = "mail"
    label = "Mailbox"
    example = "imaps://imap.example.com"
    settings = Settings
    secrets = {"password": "Password"}
    extra = "mail"
    personal = True
    takes_oauth = True
    presets = {
        "Gmail": {
            "base_url": "imaps://imap.gmail.com",
            "smtp_url": "smtps://smtp.gmail.com",
            "advice": "Use an app password, which Google offers once 2-Step Verification is on.",
        },
        "Outlook.com": _microsoft("smtp-mail.outlook.com", "Turn IMAP on in Outlook's settings."),
        "Microsoft 365": _microsoft("smtp.office365.com", "Sending needs Authenticated SMTP on the mailbox."),
        "Fastmail": {
            "base_url": "imaps://imap.fastmail.com",
            "smtp_url": "smtps://smtp.fastmail.com",
            "advice": "Use an app password, from Privacy & Security in Fastmail's settings.",
        },
        "iCloud": {
            "base_url": "imaps://imap.mail.me.com",
            "smtp_url": "smtp://smtp.mail.me.com",
            "advice": "Use an app-specific password, from Sign-In and Security in your Apple Account.",
        },
    }

    def check(self, service: Service) -> None:
        try:
            imap_server(service)
        except ValueError as error:
            raise ValidationError({"base_url": f"{error}."}) from None
        if any(each in service.secrets.get("password", "") for each in "\r\n\0"):
            raise ValidationError({"secrets": "Give the password on one line."})

    def addresses(self, service: Service) -> list[str]:
        return list(filter(None, [service.base_url, service.settings.get("smtp_url")]))

    async def test(self, service: Service, user: User) -> str:
        async with Mailbox.opened(service, user) as mailbox:
            await mailbox.search(INBOX, [], most=1, seconds=0, below=None)
            found = f"Logged in as {mailbox.server.user}. Messages in the inbox: {mailbox.count:,}."
        if not service.options.smtp_url:
            return f"{found} It cannot send, having no SMTP URL."
        async with smtp_session(service, user) as client:
            took = "took the login" if client.supports_extension("auth") else "asks for no login"
        return f"{found} The SMTP server {took}."
