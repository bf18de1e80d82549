import re
from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.utils.text import Truncator

from agents.catalog import TOOLS, Tool
from agents.models import Agent, Collection
from agents.models.agent import effect_of
from agents.models.limits import Limits
from agents.tools.availability import unavailable_tools
from agents.tools.services import ServiceTool, tools_of_service
from jobs.models import McpServer, Service
from project.console.forms.base import Form
from project.console.forms.controls import Layout, NamesWidget, TypedField
from project.console.forms.grants import GrantsField
from project.console.forms.slots import slots_of

MOST_BOXES = 100  # for one MCP server's tools. Beyond that, they are typed
EFFECTS = {
    "read": "Tools that only read",
    "local": "Tools that act within its own work",
    "mutate": "Tools that change things, with approval",
    "destructive": "Destructive tools, always with approval",
}


def agent_names(user: User) -> list[str]:
    return sorted(set(Agent.objects.usable_by(user).values_list("name", flat=True)))


def server_names(user: User) -> list[str]:
    return sorted(McpServer.objects.usable_by(user).values_list("name", flat=True))


class AgentForm(Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "tools" not in self.fields:  # it is only being read
            return
        services = _tools_by_service(self.instance.owner or self.editor)
        changing = [tool for tools in services.values() for tool in tools if tool.effect == "mutate"]
        groups = {
            "": {"*": "The usual ones: every built-in tool of the first two groups."},
            **{title: _tools(effect) for effect, title in EFFECTS.items()},
            **_tools_by_server(self.instance.owner or self.editor),
            **{title: _described(tools) for title, tools in services.items()},
        }
        self.initial["tools"] = self.instance.references
        self.fields["tools"] = _names(groups, wholes=services)
        self.fields["auto_approve"] = _names(
            {"": _tools("mutate") | _described(changing)},
            label="Without asking",
            help_text="Only until it has read a stranger's text, such as a mail or any answer of a service "
            "that is not trusted. If it reads those, use a grant instead, which holds after that too.",
        )
        self.fields["grants"] = GrantsField(
            {each.name: list(each.parameters["properties"]) for each in [*changing, *_grantable()]},
            self.instance.grants,
            help_text="Changes that it may make unasked, and how many over a run and all that it causes.",
        )
        self.fields["hosts"] = forms.Field(
            required=False,
            widget=NamesWidget({}, others="example.com *.example.org"),
            help_text=self.fields["hosts"].help_text,
        )
        usable = Collection.objects.usable_by(self.instance.owner or self.editor).order_by("name")
        self.fields["collections"] = forms.Field(
            required=False,
            widget=NamesWidget({"": {each.name: each.description for each in usable}}, others="Other names"),
            help_text=self.fields["collections"].help_text,
        )
        self.fields["limits"] = TypedField(
            {"": Layout(slots_of(Limits), self.instance.limits)},
            help_text="For each run. Empty means the default, and none lifts it.",
        )

    def unavailable(self) -> dict[str, str]:
        """For the top of the page. What was typed into a refused form is not stored, and is left out."""
        return {} if self.is_bound else unavailable_tools(self.instance, self.editor)

    def clean_tools(self) -> list[str] | None:
        tools: list[str] = self.cleaned_data["tools"]
        return self.instance.tools if set(tools) == set(self.instance.references) else tools


def _tools(effect: str) -> dict[str, str]:
    return _described(tool for _, tool in sorted(TOOLS.items()) if tool.listed and tool.effect == effect)


def _grantable() -> list[Tool]:
    tools = [tool for name, tool in sorted(TOOLS.items()) if effect_of(name) == "mutate"]
    return [tool for tool in tools if tool.listed and not tool.lasting]


def _tools_by_service(user: User) -> dict[str, list[ServiceTool]]:
    services = Service.objects.named_for(user).usable_by(user).order_by("name")
    return {f"The service {each}": tools_of_service(each) for each in services}


def _tools_by_server(user: User) -> dict[str, dict[str, str]]:
    groups = {}
    for server in McpServer.objects.usable_by(user).order_by("name"):
        listed = tools if len(tools := server.tools_for(user) or []) <= MOST_BOXES else []
        singles = {f"{server}/{each['name']}": each["description"] for each in listed}
        groups[f"The MCP server {server}"] = {f"{server}/*": "All of its tools, also later ones."} | {
            name: about for name, about in singles.items() if not re.search(r"[\s,]", name)
        }
    return groups


def _described(tools: Iterable[Tool]) -> dict[str, str]:
    return {tool.name: Truncator(tool.description.split(". ")[0].rstrip(".")).chars(90) for tool in tools}


def _names(groups: dict[str, dict[str, str]], wholes: Iterable[str] = (), **options: Any) -> forms.Field:
    widget = NamesWidget(groups, others="Single MCP tools, as SERVER/TOOL", wholes=list(wholes))
    return forms.Field(required=False, widget=widget, **options)
