"""Further addresses of an admin page, which its script calls. They fail as the API does."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_http_methods

from project.api.auth.authentication import user_of
from project.api.support import idempotency, problems

Order = dict[str, str]  # what the script does next
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., HttpResponseBase | Order | None])


def route(method: str, pattern: str) -> Callable[[F], F]:
    """With `pk` in the pattern, the view is given that thing, if the user may see it."""

    def mark(view: F) -> F:
        view.route = method, pattern  # type: ignore[attr-defined]
        return view

    return mark


def routes_of(page: Any) -> list[URLPattern]:
    views = {name: view for name, view in vars(type(page)).items() if hasattr(view, "route")}
    return [
        path(
            view.route[1],
            page.admin_site.admin_view(require_http_methods([view.route[0]])(partial(_answer, page, view))),
            name=f"{page.opts.app_label}_{page.opts.model_name}_{name}",
        )
        for name, view in views.items()
    ]


def _answer(page: Any, view: Callable[..., Any], request: HttpRequest, **parts: Any) -> HttpResponseBase:
    try:
        things = [find(page, request, parts.pop("pk"))] if "pk" in parts else []
        answer = view(page, request, *things, **parts)
        return JsonResponse(answer) if isinstance(answer, dict) else answer or HttpResponse(status=204)
    except Exception as error:
        if problem := problems.handle(error, None):
            return problem
        raise


def find(page: Any, request: HttpRequest, pk: object) -> Any:
    thing = page.get_object(request, str(pk))
    if thing is None or not page.has_view_permission(request, thing):
        raise Http404(f"There is no such {page.opts.verbose_name}.")
    return thing


def address_of(thing: Model, view: str = "change") -> str:
    return reverse(f"admin:{thing._meta.app_label}_{thing._meta.model_name}_{view}", args=[thing.pk])


def once(request: HttpRequest, act: Callable[[], T]) -> T:
    """A form keeps its key until it has had an answer. Sent again as it was, it starts nothing more."""
    key = _key_of(request)
    return cast("T", idempotency.once(user_of(request), key, key, act))


def is_repeat(request: HttpRequest) -> bool:
    return user_of(request).idempotencykey_set.filter(key=_key_of(request)).exists()


def _key_of(request: HttpRequest) -> str:
    files = [(each.name, each.size) for each in request.FILES.getlist("files")]
    fields = [each for each in request.POST.lists() if each[0] != "csrfmiddlewaretoken"]
    return (given := idempotency.key_of(request)) and idempotency.digest([given, request.path, fields, files])


def go_to(thing: Model) -> Order:
    return {"go": address_of(thing)}


def wait_for(run: Model) -> Order:
    """The script stays on its page, and shows what the run answers."""
    return {"wait": address_of(run, "outcome")}
