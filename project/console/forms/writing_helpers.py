"""The writing helpers' buttons: where they fit, what they ask, and starting their runs."""

from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.http import Http404

from jobs.models import Run, Service
from jobs.registry import JOBS
from jobs.rights import HOST_PERMISSION
from jobs.starting import start
from project.console.forms.agent import server_names
from project.console.forms.controls import Layout
from project.console.forms.slots import Slot, assemble, slots_of, texts_in

TITLES = {"prompt": "Write the prompt", "sql": "Write the SQL"}
FITS = {"prompt": "prompt", "sql": "sql", "query": "sql"}  # a field's name, and its helper
FROM_THE_PAGE = ("draft", "agent")


def helpers_for(kind: str, slots: list[Slot]) -> dict[str, str]:
    fits = {"arguments": "sql"} if kind == "mcp_tool" else FITS
    return {slot.name: fits[slot.name] for slot in slots if fits.get(slot.name) in JOBS}


def dialogs(user: User) -> list[dict[str, Any]]:
    hidden = FROM_THE_PAGE if user.has_perm(HOST_PERMISSION) else (*FROM_THE_PAGE, "cli")
    with_tables = Service.objects.usable_by(user).filter(kind__in=("http", "sql"))
    services = list(with_tables.order_by("name").values_list("name", flat=True))
    # One of these is needed, and the dialect too unless it is a database, so none is folded away.
    sources = {"tables": [], "service": services, "server": server_names(user), "dialect": []}
    return [
        {
            "kind": kind,
            "title": title,
            "controls": Layout(
                [slot for slot in _slots(kind) if slot.name not in hidden], choices=sources
            ).render(f"{kind}:"),
        }
        for kind, title in TITLES.items()
        if kind in JOBS
    ]


def start_helper(kind: str, data: Mapping[str, Any], user: User) -> Run:
    if kind not in TITLES or kind not in JOBS:
        raise Http404("There is no such helper.")
    return start(kind, assemble(_slots(kind), texts_in(data, f"{kind}:"), {}), principal=user)


def _slots(kind: str) -> list[Slot]:
    return slots_of(JOBS[kind].input_type)
