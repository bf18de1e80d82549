"""The console's own admin site, apart from a host's."""

from collections.abc import Callable
from functools import wraps
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, HttpResponseForbidden, QueryDict
from django.templatetags.static import static
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.module_loading import import_string
from django.views.decorators.cache import cache_control
from unfold.settings import CONFIG_DEFAULTS
from unfold.sites import UnfoldAdminSite

from agents.models.profile import zone_of
from jobs.conf import conf
from project.api.auth.authentication import user_of
from project.console.sidebar import navigation

# Unfold's versions of Django's scripts. Among the static files they would take the place of a host's.
SCRIPTS = ("admin/js/actions.js", "admin/js/admin/RelatedObjectLookups.js")

PERMISSION = "project.use_console"


def may_use_console(user: User) -> bool:
    """A host's staff are trusted with its own admin, which need not mean its tools and keys."""
    return user.is_active and user.is_staff and (conf.stand_alone or user.has_perm(PERMISSION))


class Site(UnfoldAdminSite):
    settings_name = "NIGHTCREW_CONSOLE"  # which is not set, so that a host's UNFOLD does not count

    def _get_config(self, key: str, *args: Any) -> Any:
        own = {
            "SITE_TITLE": "Nightcrew",
            "SITE_HEADER": "Nightcrew",
            "SITE_SYMBOL": "bedtime",
            "SITE_URL": None,
            "SIDEBAR": CONFIG_DEFAULTS["SIDEBAR"] | {"navigation": lambda request: navigation(self, request)},
        }
        return own[key] if key in own else super()._get_config(key, *args)

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        return super().index(request, import_string("project.console.pages.home.dashboard")(request))

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        if not request.GET.get("next"):  # Unfold's form has none, and LOGIN_REDIRECT_URL is not the console's
            vars(request)["GET"] = QueryDict(urlencode({"next": reverse("nightcrew:index")}))
        return super().login(request, extra_context)

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        request.current_app = self.name
        context: dict[str, Any] = super().each_context(request)
        return context | {
            "site_favicons": [{"rel": "icon", "href": static("console/icon.svg")}],
            "styles": [static("console/console.css")],
            "scripts": [static(f"console/{name}.js") for name in ("live", "forms", "questions")],
        }

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def in_users_zone(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if not (may_use_console(user_of(request)) or view == self.logout):
                refusal = f"Nightcrew's console needs the permission {PERMISSION}."
                return HttpResponseForbidden(refusal, content_type="text/plain")
            timezone.activate(zone_of(user_of(request).pk))  # until `project.routes` has rendered the page
            return view(request, *args, **kwargs)

        return super().admin_view(in_users_zone, cacheable)

    def get_urls(self) -> list[URLPattern]:
        return [
            *(path(f"static/{each}", _script, {"name": each}, name=each) for each in SCRIPTS),
            *super().get_urls(),
        ]


@cache_control(max_age=3600)
def _script(request: HttpRequest, name: str) -> HttpResponse:
    return HttpResponse((files("unfold") / "static" / name).read_bytes(), "text/javascript")


site = Site("nightcrew")
