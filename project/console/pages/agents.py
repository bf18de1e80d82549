from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils.text import Truncator
from unfold.decorators import display

from agents.models import Agent
from agents.tools.availability import unavailable_tools
from agents.tools.conditions import in_words
from jobs.db.guard import locked, retry_if_busy
from jobs.models.revision import revising
from jobs.outcomes import Refused
from project.api.agents import AgentSerializer
from project.api.auth.authentication import user_of
from project.console.forms.agent import AgentForm
from project.console.pages.base import ShareablePage, tab, with_fields_replaced
from project.console.pages.revisions import RevisedPage
from project.console.pages.suggestions import offers_for
from project.console.routes import Instruction, go_to, route
from project.console.site import site

MODEL_FIELDS = ["connection", "model_name", "effort", "temperature", "max_output_tokens", "context_tokens"]


@admin.register(Agent, site=site)
class AgentPage(RevisedPage, ShareablePage):
    serializer_class = AgentSerializer
    form = AgentForm
    list_display = ["name", "whose", "uses", "brief"]
    change_form_outer_before_template = "console/agent_top.html"
    fieldsets = [
        (None, {"fields": ["name", "owner", "instructions"]}),
        tab("Tools", "tools", "grants", "auto_approve", "hosts", "sandbox_network", "sandbox_registries"),
        tab("Documents", "collections"),
        tab("Model", *MODEL_FIELDS, "fallback_connection", "fallback_model_name"),
        tab("Limits", "limits", "toon"),
    ]

    class Media:
        js = ["console/grants.js"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).select_related("connection")

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        """One who may only read the agent gets its grants in words."""
        fieldsets = super().get_fieldsets(request, obj)
        shown = {} if self.has_change_permission(request, obj) else {"grants": "granted"}
        return with_fields_replaced(fieldsets, shown)

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        agent = kwargs.get("obj")
        context["suggested"] = (
            offers_for(agent, user_of(request)) if agent and request.method == "GET" else []
        )
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Agent, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if "_continue" not in request.POST:  # its own page says so
            for tool, reason in unavailable_tools(obj, user_of(request)).items():
                messages.warning(request, f"{obj} will not be given {tool}. {reason}")

    @route("POST", "<str:pk>/grant/")
    def grant(self, request: HttpRequest, agent: Agent) -> Instruction:
        """Add a suggested grant, if the answers still suggest just what the person saw."""
        if not self.has_change_permission(request, agent):
            raise PermissionDenied(f"You may not change the agent {agent}.")
        offered = {each.key: each for _, each in offers_for(agent, user_of(request))}
        if not (chosen := offered.get(request.POST.get("suggestion", ""))):
            raise Refused("That grant has been added, or is no longer suggested. Reload the page.")
        retry_if_busy(self._add_grant, request, agent, chosen.grant)
        messages.success(request, f"Granted to {agent}: {chosen.words}")
        return go_to(agent)

    def _add_grant(self, request: HttpRequest, agent: Agent, grant: dict[str, Any]) -> None:
        with locked(agent.guard), revising(by=request.user):
            agent.refresh_from_db()
            agent.grants += [] if grant in agent.grants else [grant]
            agent.clean()
            agent.save()

    @display(description="Grants")
    def granted(self, agent: Agent) -> str:
        return "\n".join(map(in_words, agent.grants)) or "None"

    @display(description="Owner")
    def whose(self, agent: Agent) -> object:
        return agent.owner or "shared"

    @display(description="Model")
    def uses(self, agent: Agent) -> str:
        return agent.model or "the default"

    @display(description="Instructions")
    def brief(self, agent: Agent) -> str:
        return Truncator(agent.instructions).chars(90)
