"""What a git repository is registered with."""

import re
from typing import Annotated, Literal

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from pydantic import Field
from yarl import URL

from agents.catalog import ToolError
from agents.services.git import remote
from agents.services.git.forges import forge_of
from agents.services.git.mirror import Mirror
from agents.tools.services import ServiceKind, service_kind
from jobs.models import Service
from jobs.network import is_loopback, validate_base_url
from jobs.schemas import Schema, field_errors

Identity = Annotated[str, Field(max_length=200, pattern=r"^[^<>\n]*\w[^<>\n]*$")]


class Settings(Schema):
    forge: Literal["auto", "github", "gitlab", "gitea", "none"] = Field(
        default="auto",
        title="Pull requests",
        description="Whose API opens them. auto knows github.com, gitlab.com, gitea.com and codeberg.org.",
    )
    api_url: str = Field(
        default="", max_length=500, title="API address", description="Only if it is not in the usual place."
    )
    username: str = Field(
        default="x-access-token",
        max_length=200,
        pattern=r"^[^:\n]+$",
        title="User name",
        description="Sent with the token. GitHub, GitLab and Gitea take any.",
    )
    author_name: Identity = Field(default="Nightcrew", title="Author's name", description="Of the commits.")
    author_email: Identity = Field(
        default="nightcrew@localhost", title="Author's email", description="Of the commits."
    )
    ci_paths: list[Annotated[str, Field(min_length=1, max_length=200)]] = Field(
        default_factory=list,
        max_length=100,
        title="Further CI paths",
        description="Files or folders, such as deploy/*.sh, whose change always needs a person.",
    )


@service_kind
class Git(ServiceKind):
    name = "git"
    label = "Git repository"
    example = "https://github.com/OWNER/REPO.git"
    settings = Settings
    secrets = {"token": "Access token"}
    personal = True
    presets = {
        "GitHub": {
            "base_url": "https://github.com/OWNER/REPO.git",
            "forge": "github",
            "advice": "Make a fine-grained token that may write its Contents and Pull requests.",
        },
        "GitLab": {
            "base_url": "https://gitlab.com/GROUP/PROJECT.git",
            "forge": "gitlab",
            "advice": "Make a project or personal access token with the scope api, and the role Developer.",
        },
        "Gitea or Forgejo": {
            "base_url": "https://codeberg.org/OWNER/REPO.git",
            "forge": "gitea",
            "advice": "Make an access token with the scope write:repository.",
        },
    }

    def check(self, service: Service) -> None:
        with field_errors("base_url"):
            _validate_address(service.base_url)
        if service.options.api_url:
            with field_errors("settings", "api_url"):
                _validate_address(service.options.api_url)
        if not re.fullmatch(r"[ -~]*", remote.token_of(service)):
            raise ValidationError({"secrets": "Give the token in ASCII, on one line."})

    def addresses(self, service: Service) -> list[str]:
        return [service.base_url, *filter(None, [service.options.api_url])]

    async def test(self, service: Service, user: User) -> str:
        refs = await Mirror(service).remote_refs()
        found = f"{service} can be read, and its default branch is {refs.default}."
        if not remote.token_of(service):
            return f"{found} It has no token, which a push needs."
        if problem := await _objection_to_pushing(service):
            return f"{found} It cannot be pushed to: {problem}"
        if not (forge := forge_of(service)):
            return f"{found} It can be pushed to. No pull request will be opened, since no forge is chosen."
        try:
            await forge.check()
        except ToolError as error:
            raise ToolError(
                f"{found} But {forge.label}'s API fails, which opens pull requests: {error}"
            ) from None
        return f"{found} It can be pushed to, and {forge.label}'s API answers."


async def _objection_to_pushing(service: Service) -> str:
    """A server lists its branches for a push only to those who may push."""
    try:
        async with remote.git_request(service, "GET", "/info/refs?service=git-receive-pack", {}):
            return ""
    except ToolError as error:
        return str(error)


def _validate_address(address: str) -> None:
    if re.match(r"(ssh://|git://|git@)", address):
        raise ValidationError("Give the repository's https address. SSH is not supported.")
    validate_base_url(address)
    if (url := URL(address)).scheme == "http" and not is_loopback(url.host or ""):
        raise ValidationError("Give an https address, so that nobody on the way can read the token.")
