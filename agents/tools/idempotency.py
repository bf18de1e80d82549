"""The key by which a service can tell that it has been sent a change before."""

import json
from uuid import uuid5

from jobs.models import Run
from jobs.starting import stable_id


def key_for(run: Run, call_key: str, request: object) -> str:
    """Return a key that is the same when a restored backup has this change made again.

    An action's is its proposal's id. A model that does a tick's work again may make its calls in another
    order, or other calls, so any other key comes from the request, and from how many equal ones preceded it.
    """
    if run.kind == "action":
        return str(run.input["proposal"])
    events = run.events.filter(type="tool_call").order_by("pk")
    made = events.values_list("data", flat=True)
    calls = {each.get("key"): (each.get("tool"), each.get("arguments")) for each in made}
    earlier = list(calls.values())[: list(calls).index(call_key)]
    identity = request, calls[call_key], earlier.count(calls[call_key])
    return str(uuid5(stable_id(run), json.dumps(identity, sort_keys=True)))
