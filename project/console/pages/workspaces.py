"""A workspace's files, on the page of its conversation, run or task."""

from typing import Any, NamedTuple
from urllib.parse import quote

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect

from agents.conversations.workspaces import may_use, permitted
from agents.search.index import Index
from agents.search.passages import parts_around
from jobs.files import uploads
from jobs.files.workspace import Entry, Workspace
from project.api.auth.authentication import user_of
from project.api.files import serve
from project.console.pages.base import Page
from project.console.routes import Instruction, address_of, route

BESIDE_A_PAGE, ON_THEIR_OWN_PAGE = 50, 500


class Listing(NamedTuple):
    entries: list[Entry]
    has_more: bool
    untrusted: set[str]  # the paths of the uploads that expose a run


def listing(user: User, workspace: Workspace, after: str = "", most: int = BESIDE_A_PAGE) -> Listing:
    entries = workspace.files(after, most + 1) if may_use(user, workspace) else []
    paths = [each.path for each in entries]
    return Listing(entries[:most], len(entries) > most, uploads.untrusted(workspace, paths))


class FilesPage(Page):
    def workspace(self, holder: Any) -> Workspace:
        raise NotImplementedError

    def files_of(self, request: HttpRequest, holder: Any) -> Workspace:
        return permitted(user_of(request), self.workspace(holder))

    def listing_options(self, request: HttpRequest, holder: Any) -> dict[str, Any]:
        return {}

    @route("GET", "<uuid:pk>/files/")
    def files(self, request: HttpRequest, holder: Any) -> HttpResponse:
        after = request.GET.get("after", "")
        found = listing(user_of(request), self.files_of(request, holder), after, ON_THEIR_OWN_PAGE)
        return self.show(
            request,
            "all_files",
            original=holder,
            holder=holder,
            files=found,
            **self.listing_options(request, holder),
        )

    @route("POST", "<uuid:pk>/trust-upload/")
    def trust_upload(self, request: HttpRequest, holder: Any) -> Instruction | None:
        uploads.trust(self.files_of(request, holder), request.POST.get("path", ""))
        return None

    @route("GET", "<uuid:pk>/files/<path:path>")
    def file(self, request: HttpRequest, holder: Any, path: str) -> HttpResponseBase:
        file = self.files_of(request, holder).open(path)
        return serve(request, file, path, as_download="download" in request.GET)

    @route("GET", "<uuid:pk>/cited/<path:path>")
    def cited(self, request: HttpRequest, holder: Any, path: str) -> HttpResponseBase:
        """Show the file's text at a `page` or a `line`. One that is not indexed is opened as it is."""
        files, page, line = self.files_of(request, holder), _number(request, "page"), _number(request, "line")
        address = address_of(holder, "files") + quote(path) + (f"#page={page}" if page else "")
        if not (passages := Index(files).passages(path)):
            return HttpResponseRedirect(address)
        parts = parts_around(passages, page, line)
        facts = {"path": path, "page": page, "file": address, "parts": parts}
        is_found = not (page or line) or any(each.cited for each in parts)
        return self.show(request, "cited", original=holder, holder=holder, is_found=is_found, **facts)


def _number(request: HttpRequest, name: str) -> int:
    return int(given[:9]) if (given := request.GET.get(name, "")).isdecimal() else 0
