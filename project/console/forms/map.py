"""A map's controls, with boxes of their own for its agents' prompt and for uploading its file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from agents.models.agent import DEFAULT
from jobs.kinds.maps.job import MapInput
from jobs.registry import kinds_that
from project.console.forms.controls import Layout
from project.console.forms.slots import Slot, slots_of

UPLOAD = "rows"  # the name of the file's input
SHARED = [
    Slot(("prompt",), {"type": "string", "description": "What the agent should do with each row."}, False),
    Slot(("agent",), {"type": "string", "default": DEFAULT}, False),
]
RESTYLED: dict[str, dict[str, Any]] = {
    "file": {
        "x-upload": UPLOAD,
        "description": "CSV, JSON Lines or Excel. Upload it, or name one that the task has.",
    },
    "kind": {"x-label": "Job for each row", "description": "", "default": "agent"},
    "input": {"x-label": "Other input", "description": "For that job, such as command=ls.", "x-values": True},
}


class MapLayout(Layout):
    """Its `stored` has the prompt and the agent beside `input`, and `read` puts them back in."""

    @classmethod
    def of(cls, stored: dict[str, Any], agents: list[str]) -> Self:
        own = {slot.name: slot for slot in slots_of(MapInput)}
        main = [replace(own[name], schema=own[name].schema | more) for name, more in RESTYLED.items()]
        slots = [*SHARED, *main, *(slot for name, slot in own.items() if name not in RESTYLED)]
        rest = dict(stored.get("input", {}))
        apart = {each.name: rest.pop(each.name) for each in SHARED if isinstance(rest.get(each.name), str)}
        choices = {"agent": agents, "kind": kinds_that(lambda job: not job.internal)}
        return cls(
            slots,
            stored | {"input": rest} | apart if apart else stored,
            choices | {"prompt": [], "file": [], "input": []},
            {"prompt": "prompt"},
        )

    def read(self, texts: Mapping[str, str]) -> Any:
        whole = {"kind": "agent"} | super().read(texts)
        apart = {each.name: whole.pop(each.name) for each in SHARED if each.name in whole}
        if apart and isinstance(rest := whole.get("input", {}), dict):
            whole["input"] = rest | apart
        return whole
