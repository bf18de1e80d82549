"""What a calendar is registered with."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.utils import timezone
from pydantic import Field
from yarl import URL

from agents.catalog import ToolError
from agents.services.calendar.caldav import NoneChosen
from agents.services.calendar.client import Client, has_login, url_of, username_of
from agents.services.calendar.schedule import is_plainly_a_file, read_calendar
from agents.tools.services import ServiceKind, service_kind
from jobs.models import Service
from jobs.network import is_loopback
from jobs.schemas import Schema

TRIAL_DAYS = 30


class Settings(Schema):
    username: str = Field(
        "",
        title="User name",
        max_length=200,
        pattern=r"^[^:\x00-\x1f]*$",
        description="For CalDAV. An ICS address needs none, and can only be read.",
    )
    calendar: str = Field(
        "",
        title="Calendar's name",
        max_length=100,
        description="If the CalDAV account has several. The test lists them.",
    )
    address: str = Field(
        "",
        title="Your mail address",
        max_length=254,
        description="It shows which invitations you have declined. By default, the user name.",
    )


def is_writable(service: Service) -> bool:
    return has_login(service) and not is_plainly_a_file(service)


@service_kind
class Calendar(ServiceKind):
    name = "calendar"
    label = "Calendar"
    example = "https://example.com/calendar.ics"
    settings = Settings
    secrets = {"password": "Password"}
    extra = "calendar"
    personal = True
    takes_oauth = True
    presets = {
        "Google Calendar, to read": {
            "advice": "Paste the secret address in iCal format, from the calendar's settings."
        },
        "Google Calendar": {
            "base_url": "https://apidata.googleusercontent.com/caldav/v2/YOUR_ADDRESS/events",
            "oauth": {
                "authorize_url": "https://accounts.google.com/o/oauth2/v2/auth?access_type=offline&prompt=consent",
                "token_url": "https://oauth2.googleapis.com/token",
                "scopes": "https://www.googleapis.com/auth/calendar",
            },
            "advice": "Put your mail address in the base URL. Enable the CalDAV API in Google Cloud, "
            "give an OAuth client's ID and secret, and then connect your account.",
        },
        "Outlook calendar, to read": {
            "advice": "Publish it, under Shared calendars in Outlook's settings, and paste its ICS link."
        },
        "Fastmail calendar": {
            "base_url": "https://caldav.fastmail.com/",
            "advice": "The user name is your mail address. Use an app password that has access to calendars.",
        },
        "iCloud calendar": {
            "base_url": "https://caldav.icloud.com/",
            "advice": "The user name is your Apple Account's address. Use an app-specific password.",
        },
        "Nextcloud calendar": {
            "base_url": "https://YOUR_HOST/remote.php/dav/",
            "advice": "Put your server in the base URL. Use an app password, from Security in your settings.",
        },
    }

    def check(self, service: Service) -> None:
        try:
            url = url_of(service)
            is_valid = url.scheme in ("http", "https") and url.host and url.port
        except ValueError:
            is_valid = False
        if not is_valid or any(each.isspace() for each in service.base_url):
            raise ValidationError({"base_url": "Give an https, http or webcal address."})
        if URL(service.base_url).password is not None:
            raise ValidationError(
                {"base_url": "Leave the password out of the address, and give it as a secret."}
            )
        if service.secrets.get("password") and not username_of(service):
            raise ValidationError({"settings": "username: A password needs one."})
        has_secret = service.secrets.get("password") or service.oauth
        if has_secret and url.scheme == "http" and not is_loopback(url.host or ""):
            raise ValidationError({"base_url": "A login needs an https address."})

    def is_address_secret(self, service: Service) -> bool:
        return not is_writable(service)

    async def test(self, service: Service, user: User) -> str:
        now = timezone.now()
        try:
            collection, found = await read_calendar(
                Client(service, user), now, now + timedelta(TRIAL_DAYS), "UTC"
            )
        except NoneChosen as error:
            raise ToolError(f"{error} They are: {', '.join(error.names)}.") from None
        what = (
            f"the CalDAV calendar “{collection.name}”"
            if collection
            else "an ICS file, which can only be read"
        )
        left_out = f" Events that cannot be read: {len(found.problems):,}." * bool(found.problems)
        return f"It is {what}. Events in the next {TRIAL_DAYS} days: {found.total:,}.{left_out}"
