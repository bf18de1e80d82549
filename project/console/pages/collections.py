from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponseBase

from agents.models import Collection
from agents.search import archives, collections
from agents.search.folders import folder_of
from agents.search.hits import search
from jobs.files.workspace import Workspace
from project.api.auth.authentication import user_of
from project.console.pages.base import ShareablePage
from project.console.pages.workspaces import FilesPage, listing
from project.console.routes import Instruction, find, go_to, route
from project.console.site import site

PROBLEMS_SHOWN = 50


@admin.register(Collection, site=site)
class CollectionPage(FilesPage, ShareablePage):
    list_display = ["name", "owner", "description"]
    empty_text = "A collection is a set of documents that agents search and read. List it on an agent."
    fields = ["owner", "name", "description"]
    change_form_outer_before_template = "console/collection_top.html"
    stays_after_saving = True

    def workspace(self, holder: Collection) -> Workspace:
        return holder.files

    def _editor(self, request: HttpRequest, collection: Collection) -> int:
        if not self.has_change_permission(request, collection):
            raise PermissionDenied(f"You may not change the collection {collection}.")
        return user_of(request).pk

    def listing_options(self, request: HttpRequest, holder: Collection) -> dict[str, Any]:
        may_change = self.has_change_permission(request, holder)
        return {"removable": may_change, "read_only": not may_change}

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        if collection := kwargs.get("obj"):
            progress, query = collections.Progress.of(collection), request.GET.get("q", "").strip()[:1000]
            context |= self.listing_options(request, collection) | {
                "holder": collection,
                "files": listing(user_of(request), collection.files),
                "progress": progress,
                "problems": list(progress.problems.items())[:PROBLEMS_SHOWN],
                "query": query,
                "hits": query and search([(folder_of(collection), "")], query).hits,
            }
        return super().render_change_form(request, context, *args, **kwargs)

    @route("POST", "<uuid:pk>/upload/")
    def upload(self, request: HttpRequest, collection: Collection) -> Instruction:
        by, trusted = self._editor(request, collection), "trusted" in request.POST
        for file in request.FILES.getlist("files"):
            if not (name := file.name or "").lower().endswith(".zip"):
                collections.store(collection, name, file, file.size, trusted, by)
                continue
            filled = archives.from_zip(collection, file, trusted, by)
            counts = "{:,} stored, {:,} unchanged, {:,} left out".format(*map(len, filled))
            messages.success(request, f"{name}: {counts}.")
        return go_to(collection)

    @route("POST", "<uuid:pk>/remove/")
    def remove(self, request: HttpRequest, collection: Collection) -> Instruction:
        collections.remove(collection, [request.POST.get("path", "")], self._editor(request, collection))
        return go_to(collection)

    @route("POST", "<uuid:pk>/index/")
    def start_index(self, request: HttpRequest, collection: Collection) -> Instruction:
        collections.start_indexing(collection, self._editor(request, collection), retry=True)
        return go_to(collection)

    @route("POST", "<uuid:pk>/trust-upload/")
    def trust_upload(self, request: HttpRequest, holder: Collection) -> Instruction:
        self._editor(request, holder)
        super().trust_upload(request, holder)
        return go_to(holder)

    @route("GET", "named/<str:name>/<path:path>")
    def named(self, request: HttpRequest, name: str, path: str) -> HttpResponseBase:
        """For a link in a reply, where a name means what it does to that `user`."""
        try:
            (collection,) = Collection.listed([name], request.GET.get("user") or None)  # type: ignore[arg-type]
        except (ValueError, ValidationError):
            raise Http404("There is no such collection.") from None
        return self.cited(request, find(self, request, collection.pk), path)
