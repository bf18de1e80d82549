"""The key by which a service can tell that it has been sent a change before."""

import json
from collections import Counter
from typing import Any
from uuid import uuid5
from weakref import WeakKeyDictionary

from agents.tools.registry import Call
from jobs.models import Run
from jobs.starting import stable_id
from jobs.worker.attempt import Attempt
from jobs.worker.database import query


class _Tally:
    """A run's calls, each read once, since a script may make thousands."""

    def __init__(self) -> None:
        self.last_event = 0
        self.counts = Counter[str]()
        self.calls: dict[str, tuple[Any, int]] = {}  # by key: the call, and how many equal ones preceded it

    async def catch_up(self, run: Run) -> None:
        events = run.events.filter(type="tool_call", pk__gt=self.last_event).order_by("pk")
        for pk, data in await query(list, events.values_list("pk", "data")):
            if (key := data.get("key")) not in self.calls:
                written = json.dumps(made := (data.get("tool"), data.get("arguments")), sort_keys=True)
                self.calls[key] = made, self.counts[written]
                self.counts[written] += 1
            self.last_event = pk


_tallies = WeakKeyDictionary[Attempt, _Tally]()


async def key_for(call: Call, request: object) -> str:
    """Return a key that is the same when a restored backup has this change made again.

    An action's is its proposal's id. A model that does a tick's work again may make its calls in another
    order, or other calls, so any other key comes from the request, and from how many equal ones preceded it.
    """
    if (run := call.attempt.run).kind == "action":
        return str(run.input["proposal"])
    await (tally := _tallies.setdefault(call.attempt, _Tally())).catch_up(run)
    identity = request, *tally.calls[call.key]
    return str(uuid5(await query(stable_id, run), json.dumps(identity, sort_keys=True)))
