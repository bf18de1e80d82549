"""Opening a pull request on GitHub, GitLab or Gitea."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar
from urllib.parse import quote

from yarl import URL

from agents.catalog import NoEffect
from agents.services.git import remote
from jobs.models import Service
from jobs.network import read_capped

TITLE_LENGTH = 255


class Forge:
    """What GitHub's and Gitea's APIs have in common, and GitLab's varies."""

    label: ClassVar[str]
    collection: ClassVar[str] = "pulls"
    link: ClassVar[str] = "html_url"
    names: ClassVar[tuple[str, str, str]] = "head", "base", "body"

    def __init__(self, service: Service) -> None:
        self.service, self.url = service, URL(service.base_url.rstrip("/").removesuffix(".git"))
        self.api = URL(service.options.api_url.rstrip("/") or self.usual_api())

    def usual_api(self) -> str:
        raise NotImplementedError

    def search(self, branch: str) -> dict[str, str]:
        """Return the query for a list that has the branch's pull requests, whether open or closed."""
        raise NotImplementedError

    @property
    def repository(self) -> str:
        """Its path in the API."""
        return "/".join(["repos", *self.url.raw_parts[-2:]])

    def head_of(self, pull: Any) -> tuple[str, str]:
        return pull["head"]["ref"], pull["head"]["sha"]

    def description(self, text: str) -> str:
        return text

    async def check(self) -> None:
        await self._call("GET", self.search("nightcrew"))

    async def find(self, branch: str, commit: str) -> str | None:
        """Return the address of the pull request for this commit, if there is one."""
        pulls = await self._call("GET", self.search(branch))
        with self._understood():
            return next((self._link(each) for each in pulls if self.head_of(each) == (branch, commit)), None)

    async def open(self, branch: str, target: str, message: str) -> str:
        """Open a pull request, and return its address."""
        title, _, rest = message.partition("\n")
        text = self.description(rest.strip() if len(title) <= TITLE_LENGTH else message)
        fields = dict(zip(self.names, (branch, target, text), strict=True))
        pull = await self._call("POST", {}, json=fields | {"title": title[:TITLE_LENGTH]})
        with self._understood():
            return self._link(pull)

    def _link(self, pull: Any) -> str:
        return remote.without_token(self.service, str(URL(pull[self.link])))[:500]

    async def _call(self, method: str, query: dict[str, str], **options: Any) -> Any:
        url = URL(f"{str(self.api).rstrip('/')}/{self.repository}/{self.collection}", encoded=True)
        headers = {"Authorization": f"Bearer {remote.token_of(self.service)}", "Accept": "application/json"}
        async with remote.request(self.service, method, url % query, headers=headers, **options) as answer:
            body = await read_capped(answer)
        with self._understood():
            return json.loads(body)

    @contextmanager
    def _understood(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError):
            raise NoEffect(f"{self.api} did not answer as {self.label}'s API does.") from None


class GitHub(Forge):
    label = "GitHub"

    def usual_api(self) -> str:
        is_hosted = self.url.host == "github.com" or str(self.url.host).endswith(".ghe.com")
        return f"https://api.{self.url.host}" if is_hosted else f"{self.url.origin()}/api/v3"

    def search(self, branch: str) -> dict[str, str]:
        return {"head": f"{self.url.parent.name}:{branch}", "state": "all"}


class Gitea(Forge):
    label = "Gitea"

    def usual_api(self) -> str:
        return str(self.url.parent.parent / "api/v1")

    def search(self, branch: str) -> dict[str, str]:
        return {"state": "all", "sort": "recentupdate", "limit": "50"}  # it has no filter by branch


class GitLab(Forge):
    label = "GitLab"
    collection = "merge_requests"
    link = "web_url"
    names = "source_branch", "target_branch", "description"

    def usual_api(self) -> str:
        return f"{self.url.origin()}/api/v4"

    def search(self, branch: str) -> dict[str, str]:
        return {"source_branch": branch, "state": "all"}

    @property
    def repository(self) -> str:
        path = self.url.path.removeprefix(self.api.path.removesuffix("api/v4")).strip("/")
        return f"projects/{quote(path, safe='')}"

    def head_of(self, pull: Any) -> tuple[str, str]:
        return pull["source_branch"], pull["sha"]

    def description(self, text: str) -> str:
        """GitLab carries out a line such as `/merge` or `/target_branch`, unless its slash is escaped."""
        return re.sub(r"^([^\S\n]*)/", r"\1\\/", text, flags=re.MULTILINE)


FORGES: dict[str, type[Forge]] = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea}


def forge_of(service: Service) -> Forge | None:
    forge = FORGES.get(remote.forge_name(service))
    return forge(service) if forge else None
