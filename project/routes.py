"""What a project includes, under any prefix: `api/v1/`, the console at `admin/`, `mcp` and OpenAI's `v1/`."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponseBase
from django.template.response import SimpleTemplateResponse
from django.urls import URLPattern, URLResolver, include, path, re_path
from django.utils import timezone, translation
from django.views.decorators.csrf import csrf_exempt

from jobs.runs import traces
from project.api import urls as api
from project.api.support.problems import no_such_route, problem, unavailable
from project.console import urls as console
from project.console.engine import own_templates
from project.protocols import urls as protocols

Pattern = URLPattern | URLResolver


def _adapted(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Give a view what it needs, whatever the project's middleware, zone, language and ATOMIC_REQUESTS.

    It no longer shows as a DRF view either, so a host's own OpenAPI schema leaves it out.
    """

    def adapted(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return problem(400, "The address holds the character U+0000.")
        try:
            with own_templates(), timezone.override("UTC"), translation.override("en"):
                with traces.joining(request.headers.get("traceparent", "")):
                    response = view(request, *args, **kwargs)
                if isinstance(response, SimpleTemplateResponse):
                    response.render()
        except Exception as error:
            if answer := unavailable(error):
                return answer
            raise
        response["X-DNS-Prefetch-Control"] = "off"  # a model may have chosen the name of a link's host
        return response

    # Each view does its own authentication, so LoginRequiredMiddleware is to leave it alone.
    vars(adapted).update(csrf_exempt=getattr(view, "csrf_exempt", False), login_required=False)
    return transaction.non_atomic_requests(adapted)


def _all_adapted(patterns: list[Any]) -> list[Pattern]:
    return [
        URLPattern(each.pattern, _adapted(each.callback), each.default_args, each.name)
        if isinstance(each, URLPattern)
        else URLResolver(
            each.pattern, _all_adapted(each.url_patterns), each.default_kwargs, each.app_name, each.namespace
        )
        for each in patterns
    ]


_no_route = csrf_exempt(no_such_route)
_api = [*api.urlpatterns, path("", _no_route, name="root"), re_path("", _no_route)]

urlpatterns = [
    path("api/v1/", include((_all_adapted(_api), "nightcrew-api"))),
    path("admin/", include((_all_adapted(console.urlpatterns), "admin"), "nightcrew")),
    *_all_adapted(protocols.urlpatterns),
]
