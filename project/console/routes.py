"""Extra routes of an admin page, which its script calls. Their errors have the API's format."""

import inspect
import json
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

from django.contrib import messages
from django.db.models import Model
from django.http import (
    Http404,
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseRedirect,
    JsonResponse,
)
from django.urls import URLPattern, path, reverse
from django.utils.crypto import salted_hmac
from django.views.decorators.http import require_http_methods

from agents.services.trial import Trial
from jobs.outcomes import Refused
from project.api.auth.authentication import user_of
from project.api.support import idempotency, problems
from project.api.support.viewer import is_navigation
from project.models import IdempotencyKey

Instruction = dict[str, str]  # what the script does next
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., HttpResponseBase | Instruction | None])


def route(method: str, pattern: str) -> Callable[[F], F]:
    """Make a page's method a route. With `pk` in the pattern, it gets that object if the user may see it."""

    def mark(view: F) -> F:
        view.route = method, pattern  # type: ignore[attr-defined]
        return view

    return mark


def routes_of(page: Any) -> list[URLPattern]:
    views = {
        name: view
        for name, view in inspect.getmembers(type(page), inspect.isfunction)
        if hasattr(view, "route")
    }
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
        instances = [find(page, request, parts.pop("pk"))] if "pk" in parts else []
        answer = view(page, request, *instances, **parts)
        return JsonResponse(answer) if isinstance(answer, dict) else answer or HttpResponse(status=204)
    except Exception as error:
        if not (problem := problems.handle(error, None)):
            raise
        return (
            _as_page(page, request, problem)
            if request.method == "GET" and is_navigation(request)
            else problem
        )


def _as_page(page: Any, request: HttpRequest, problem: HttpResponse) -> HttpResponse:
    response: HttpResponse = page.show(request, "problem", **json.loads(problem.content))
    response.status_code = problem.status_code
    return response


def find(page: Any, request: HttpRequest, pk: object) -> Any:
    instance = page.get_object(request, str(pk))
    if instance is None or not page.has_view_permission(request, instance):
        raise Http404(f"There is no such {page.opts.verbose_name}.")
    return instance


def address_of(instance: Model, view: str = "change") -> str:
    return reverse(
        f"nightcrew:{instance._meta.app_label}_{instance._meta.model_name}_{view}", args=[instance.pk]
    )


def once(request: HttpRequest, act: Callable[[], T]) -> T:
    """Act once for each submission of a form. A repeat with the same key gets the first answer."""
    key = _key_of(request)
    return cast("T", idempotency.once(user_of(request), key, key, act))


def sent_once(view: F) -> F:
    """For the admin's own forms: one that is sent twice acts once. Its CSRF token differs on every page."""

    @wraps(view)
    def once_only(page: Any, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if "csrfmiddlewaretoken" not in request.POST:
            return view(page, request, *args, **kwargs)
        key = salted_hmac(
            "sent_once", repr([request.path, list(request.POST.lists()), _uploads(request)])
        ).hexdigest()
        record, is_new = IdempotencyKey.objects.get_or_create(user=user_of(request), key=key)
        if not is_new:
            messages.warning(request, "That form was sent twice, and only the first counted.")
            return HttpResponseRedirect(
                reverse(f"nightcrew:{page.opts.app_label}_{page.opts.model_name}_changelist")
            )
        response = None
        try:
            return (response := view(page, request, *args, **kwargs))
        finally:
            if not isinstance(response, HttpResponseRedirect):  # it was refused, or only asked to confirm
                record.delete()

    return cast("F", once_only)


def is_repeat(request: HttpRequest) -> bool:
    return IdempotencyKey.objects.filter(user=user_of(request), key=_key_of(request)).exists()


def _key_of(request: HttpRequest) -> str:
    fields = [each for each in request.POST.lists() if each[0] != "csrfmiddlewaretoken"]
    return (given := idempotency.key_of(request)) and idempotency.digest(
        [given, request.path, fields, _uploads(request)]
    )


def _uploads(request: HttpRequest) -> list[tuple[str | None, int | None]]:
    return [(each.name, each.size) for name in request.FILES for each in request.FILES.getlist(name)]


def verdict_of(trial: Trial) -> str:
    if not trial.ok:
        raise Refused(trial.detail)
    return f"It works. {trial.detail}"


def go_to(instance: Model) -> Instruction:
    return {"go": address_of(instance)}


def link_to(instance: Model, text: str) -> Instruction:
    """Tell the script to stay on its page, and to show a link."""
    return {"link": address_of(instance), "text": text}


def wait_for(run: Model) -> Instruction:
    """Tell the script to stay on its page, and to show the run's result when it comes."""
    return {"wait": address_of(run, "outcome")}
