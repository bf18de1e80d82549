"""Choosing a kind of service, registering one, testing it, and giving it to an agent."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from unfold.decorators import display

from agents.models import Agent
from agents.tools.services import tools_of_service
from jobs import extras
from jobs.models import McpGrant, Service
from jobs.models.service import SERVICE_KINDS, OAuth, ServiceKind
from jobs.outcomes import Refused
from project.api.auth.authentication import user_of
from project.api.services import kinds_for, redirect_uri_of, trial_of
from project.api.support.client import ApiError, call_view
from project.console.forms.base import Form
from project.console.forms.service import OAUTH, form_for, secret_names
from project.console.forms.slots import slots_of
from project.console.pages.base import OwnedPage
from project.console.routes import Instruction, go_to, route, verdict_of
from project.console.site import site

FILE_TOOLS = ["read_file", "write_file", "list_files"]
ALSO_NEEDED = {  # by kind of service
    "git": [
        "edit_file",
        "search_files",
        "run_command",
        "check_command",
        "stop_command",
    ],
}


@admin.register(Service, site=site)
class ServicePage(OwnedPage):
    list_display = ["name", "sort", "shown_address", "whose", "trusted"]
    change_form_outer_before_template = "console/service_top.html"
    stays_after_saving = True
    empty_text = (
        "A service is a mailbox, a calendar, a database, a repository or an API that agents can use, "
        "with a key that they never see."
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Service]:
        services: QuerySet[Service] = Service.objects.visible_to(user_of(request))
        return services.select_related("owner").order_by("name")

    def has_change_permission(self, request: HttpRequest, obj: Service | None = None) -> bool:
        return not obj or (
            obj.kind in SERVICE_KINDS and not obj.permission_lacked(user_of(request), "change")
        )

    def has_delete_permission(self, request: HttpRequest, obj: Service | None = None) -> bool:
        return not obj or not obj.permission_lacked(user_of(request), "delete")

    @display(description="Kind")
    def sort(self, service: Service) -> str:
        return service.driver.label if service.kind in SERVICE_KINDS else service.kind

    @display(description="Address")
    def shown_address(self, service: Service) -> str:
        return service.shown_url

    @display(description="Owner")
    def whose(self, service: Service) -> object:
        return service.owner or ("shared with everyone" if service.everyone else "shared")

    @display(description="Redirect URI")
    def redirect_uri(self, service: Service) -> str:
        return redirect_uri_of(service) or "Shown once an authorize URL is saved."

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method == "GET" and "kind" not in request.GET:
            kinds = [
                (kind, kind.extra and extras.missing(kind.extra)) for kind in kinds_for(user_of(request))
            ]
            return self.show(request, "service_kinds", title="Add a service", kinds=kinds)
        return super().add_view(request, *args, **kwargs)  # type: ignore[no-any-return]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {**_preset(request), "owner": request.user.pk}

    def get_readonly_fields(self, request: HttpRequest, obj: Service | None = None) -> list[str]:
        return ["sort", "shown_address", "whose", "redirect_uri"]

    def get_fieldsets(self, request: HttpRequest, obj: Service | None = None) -> Any:
        rest = ["description", "trusted", "timeout"]
        if obj and not self.has_change_permission(request, obj):
            return [(None, {"fields": ["name", "sort", "shown_address", *rest, "whose", "users"]})]
        kind = _kind(request, obj)
        own = [slot.name for slot in slots_of(kind.settings)]
        forget = ["forget"] if obj and (obj.sealed_secrets_json or obj.sealed_client_secret) else []
        oauth = [OAUTH + name for name in OAuth.model_fields]
        is_folded = not (obj.oauth if obj else _preset(request).get("oauth"))
        may_share = obj.shared if obj else request.user.has_perm("jobs.add_service")
        owner = ["whose"] if obj else ["owner"] * kind.personal
        return [
            (None, {"fields": ["name", "base_url", *own, *secret_names(kind), *forget]}),
            *[("OAuth", {"fields": [*oauth, "redirect_uri"], "classes": ["collapse"] * is_folded})]
            * kind.takes_oauth,
            ("Use", {"fields": [*rest, *owner, *["everyone", "users"] * may_share]}),
        ]

    def get_form(self, request: HttpRequest, obj: Service | None = None, *args: Any, **kwargs: Any) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return super().get_form(request, obj, *args, **kwargs | {"form": Form})
        form = super().get_form(request, obj, *args, **kwargs | {"form": form_for(_kind(request, obj))})
        if owner := form.base_fields.get("owner"):
            owner.required = not request.user.has_perm("jobs.add_service")
            owner.empty_label = owner.empty_label if owner.required else "Nobody: it is shared"
            owner.help_text = "Only its owner may use it." + " Choose nobody to share it." * (
                not owner.required
            )
        return form

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **kwargs: Any) -> Any:
        if service := kwargs.get("obj"):
            context |= _next_steps(service, user_of(request))
        else:
            preset = _preset(request)
            context |= {"kind": _kind(request, None), "advice": preset.get("advice")}
            # A provider asks for it before it gives out a client ID.
            context["redirect_uri"] = redirect_uri_of(Service(oauth_settings=preset.get("oauth", {})))
        return super().render_change_form(request, context, **kwargs)

    def save_model(self, request: HttpRequest, obj: Service, form: Any, change: bool) -> None:
        before = obj.accounts.count() if change else 0
        obj.save()
        if lost := before - obj.accounts.count():
            messages.warning(request, f"This has disconnected {lost} account(s), which must connect again.")

    @route("POST", "<int:pk>/test/")
    def test(self, request: HttpRequest, service: Service) -> Instruction:
        return {"said": verdict_of(trial_of(service, user_of(request)))}

    @route("POST", "<int:pk>/give/")
    def give(self, request: HttpRequest, service: Service) -> Instruction:
        """Add its tools to one of the user's agents, or to a new one of the service's name."""
        user, name = user_of(request), request.POST.get("agent") or service.name
        if not _is_theirs_to_use(service, user):
            raise PermissionDenied(f"You may not use the service {service}.")
        own = Agent.objects.filter(owner=user, name=name)
        listed = agent.references if (agent := own.first()) else _companions(service)
        tools = {"tools": list(dict.fromkeys([*listed, *(tool.name for tool in tools_of_service(service))]))}
        try:
            if agent:
                call_view(user, "PATCH", "agent-detail", tools, {"name": name})
            else:
                call_view(user, "POST", "agent-list", tools | {"name": name}, {})
        except ApiError as error:
            raise Refused(str(error)) from None
        messages.success(
            request, f"The agent {name} has the tools of {service}. Tick any others that it needs."
        )
        return go_to(own.get())


def _kind(request: HttpRequest, service: Service | None) -> ServiceKind:
    if service:
        return service.driver
    if (kind := SERVICE_KINDS.get(request.GET.get("kind", "http"))) is None:
        raise Http404("There is no such kind of service.")
    if kind not in kinds_for(user_of(request)):
        raise PermissionDenied("To register this kind of service takes the permission jobs.add_service.")
    return kind


def _preset(request: HttpRequest) -> dict[str, Any]:
    return dict(_kind(request, None).presets.get(request.GET.get("preset", ""), {}))


def _companions(service: Service) -> list[str]:
    """The built-in tools that a new agent needs in order to use the service. Each adds to every request."""
    has_files = any(tool.files for tool in tools_of_service(service))
    return [*FILE_TOOLS * has_files, *ALSO_NEEDED.get(service.kind, [])]


def _is_theirs_to_use(service: Service, user: Any) -> bool:
    return bool(Service.objects.named_for(user).usable_by(user).filter(pk=service.pk).exists())


def _next_steps(service: Service, user: Any) -> dict[str, Any]:
    agents = list(Agent.objects.filter(owner=user).order_by("name"))
    account = McpGrant.objects.of(service, service.owner or user).filter(problem="")
    return {
        "tools": tools_of_service(service),
        "may_use": _is_theirs_to_use(service, user),
        "must_connect": service.needs_consent and not account.exists(),
        "holders": [agent for agent in agents if service.name in agent.services],
        "agents": agents,
        "offers_new_agent": service.name not in [agent.name for agent in agents],
    }
