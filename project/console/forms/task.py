from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.utils import timezone
from unfold.widgets import UnfoldAdminSelectWidget

from jobs.models import Task
from jobs.models.precheck import Precheck
from jobs.registry import JOBS
from project.console.forms.agent import agent_names, server_names
from project.console.forms.base import Form
from project.console.forms.controls import Layout, SuggestingWidget, TypedField
from project.console.forms.lists import ValuesField
from project.console.forms.map import UPLOAD, MapLayout
from project.console.forms.slots import slots_of
from project.console.forms.watch import CHOOSER, WatchField
from project.console.forms.writing_helpers import helpers_for

PURPOSES = {
    "agent": "an agent works on a prompt",
    "map": "another job, for each row of a file",
    "research": "search the web, and write a brief",
    "shell": "a command in the sandbox",
    "command": "a program on the host",
    "mcp_tool": "one call to an MCP server",
    "agent_cli": "Claude Code, Codex or Gemini CLI",
    "pdf": "answer a question from a PDF",
    "demo": "build an interactive page",
    "visual": "draw a picture",
    "prompt": "write a prompt",
    "sql": "write a query",
}
SCHEDULES = {
    "0 7 * * *": "Every day at 07:00",
    "0 7 * * mon-fri": "Weekdays at 07:00",
    "0 9 * * mon": "Mondays at 09:00",
    "0 6 1 * *": "The first of the month at 06:00",
    "0 * * * *": "Every hour",
    "*/15 * * * *": "Every 15 minutes",
}
ZONES = dict.fromkeys(sorted(available_timezones()), "")


class TaskForm(Form):
    watching_what = forms.ChoiceField(
        label="Source",
        required=False,
        widget=UnfoldAdminSelectWidget,
        help_text="It is checked whenever the task would run. With nothing new, nothing runs.",
    )

    class Meta:
        labels = {"kind": "Job", "cron": "Schedule", "at": "Or once, at", "timezone": "Time zone"}
        help_texts = {
            "cron": "Pick one, or write it as for cron. Empty means none.",
            **dict.fromkeys(["daily_cost_limit", "monthly_cost_limit"], "US dollars. Empty means none."),
        }
        widgets = {"cron": SuggestingWidget(SCHEDULES), "timezone": SuggestingWidget(ZONES)}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "input" not in self.fields:  # it is only being read
            return
        self.fields["at"].help_text = f"In your time zone, {timezone.get_current_timezone_name()}."
        kinds = [
            kind
            for kind in dict.fromkeys([*PURPOSES, *sorted(JOBS)])
            if kind in JOBS and not JOBS[kind].internal
        ]
        kinds += [self.instance.kind] if self.instance.kind not in ("", *kinds) else []
        labels = [(kind, f"{kind}: {PURPOSES[kind]}" if kind in PURPOSES else kind) for kind in kinds]
        self.fields["kind"].widget = UnfoldAdminSelectWidget(choices=labels)
        self.fields["input"] = TypedField({kind: self._layout(kind) for kind in kinds}, chooser="kind")
        self.fields["state"] = ValuesField(
            help_text="NAME=value, one a line. A run reads it, and may change it.",
            show_hidden_initial=True,  # or a form that was open meanwhile would undo a run's change
        )
        self.fields["watch"] = watch = WatchField(self.instance, self._principal)
        self.fields[CHOOSER].choices = watch.choices.items()  # type: ignore[attr-defined]
        self.initial[CHOOSER] = watch.chosen
        self.fields["precheck"] = TypedField(
            {"": Layout(slots_of(Precheck), self.instance.precheck)},
            help_text="A cheap look before each tick, at a URL or with a program. It can skip the run.",
        )

    @property
    def _principal(self) -> Any:
        return self.instance.principal if self.instance.owner_id else self.editor

    def _layout(self, kind: str) -> Layout:
        slots = slots_of(JOBS[kind].input_type) if kind in JOBS else []
        stored = self.instance.input if kind == self.instance.kind else {}
        if kind == "map":
            return MapLayout.of(stored, agent_names(self._principal))
        return Layout(slots, stored, self._choices(kind), helpers_for(kind, slots))

    def _choices(self, kind: str) -> dict[str, list[str]]:
        if kind == "mcp_tool":
            return {"server": server_names(self.editor)}
        return {"agent": agent_names(self._principal)} if kind == "agent" else {}

    def is_multipart(self) -> bool:
        return True

    @property
    def upload(self) -> "UploadedFile[bytes] | None":
        """A map's file, which the page stores once the task is saved."""
        return self.files.get(UPLOAD) if self.data.get("kind") == "map" else None

    def clean(self) -> Any:
        cleaned = super().clean()
        if self.upload and "input" in cleaned:
            cleaned |= {"input": cleaned["input"] | {"file": self.upload.name}, "keep_workspace": True}
        return cleaned

    def clean_precheck(self) -> Any:
        return self.cleaned_data["precheck"] or None

    def clean_secrets(self) -> Any:
        secrets = self.cleaned_data["secrets"]
        owner = self.cleaned_data.get("owner") or getattr(self.instance, "owner", None)
        if not set(secrets) <= set(Task.secrets_for(owner)):
            raise ValidationError("A task can list only its owner's secrets.")
        return secrets
