"""In a rehearsal, answering a read with what the rehearsed run was told."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from agents.catalog import Tool, declared
from agents.llm.providers.history import arguments_of
from agents.models import Message
from agents.models.message import ToolCall
from agents.tools.downloads import SAVED
from agents.tools.registry import Call, Output
from agents.tools.results import RESULT_LENGTH, is_cut_down
from agents.tools.toolbox import FINDER
from jobs.models import Run
from jobs.runs import exposure
from jobs.runs.tree import descendants

REPLAYED = "replayed"  # a fact of such a result
# These load something into the conversation, or look at what this very run has made.
ALWAYS_REAL = (FINDER, "screenshot")
MOST_RUNS = 10_000


@dataclass
class Replay:
    results: dict[str, list[Message]]  # by call, in the order in which they came
    mark: exposure.Mark | None

    def answer(self, call: Call, tool: Tool, asked: ToolCall, so_far: Sequence[Message]) -> Output | None:
        """Return the stored result of the same read, if any. A second such call gets the second result."""
        if tool.effect != "read" or tool.name in ALWAYS_REAL or (tool.files and _has_written(so_far)):
            return None
        if not (stored := self.results.get(_key(asked))):
            return None
        result = stored[min(sum(key == _key(asked) for key, _ in _results(so_far)), len(stored) - 1)]
        if SAVED in (result.answers or {}):  # its file would be missing from this run's workspace
            return None
        if call.room > RESULT_LENGTH and is_cut_down(result.text):  # a script needs all of it
            return None
        call.provenance.mark, call.provenance.may_echo = self.mark, True
        call.provenance.addresses += result.addresses
        call.provenance.links += result.links
        facts = {
            name: fact for name, fact in (result.answers or {}).items() if name not in ("id", "tool", "ok")
        }
        return Output(result.text, facts | {REPLAYED: True}, result.images)


def replay_for(run: Run) -> Replay | None:
    """None unless the run, or one of its ancestors, rehearses another."""
    found: Run | None = run
    while found and found.dry_run and not found.rehearses:
        found = found.parent
    if not (found and found.rehearses):
        return None
    tree = ids_in_tree(found.rehearses)
    results: dict[str, list[Message]] = defaultdict(list)
    for key, result in _results(Message.objects.filter(run__in=tree).exclude(position=None).order_by("pk")):
        results[key] += [result] if result.answers and result.answers["ok"] else []
    return Replay(results, exposure.mark_of(*tree))


def ids_in_tree(root: UUID) -> list[UUID]:
    rows = Run.objects.values_list("pk", "kind", named=True)
    return [root, *(each.pk for each in descendants([root], rows, most=MOST_RUNS - 1))]


def _results(messages: Iterable[Message]) -> Iterator[tuple[str, Message]]:
    keys: dict[object, str] = {}
    for message in messages:
        keys |= {(message.run_id, call["id"]): _key(call) for call in message.calls}
        if message.answers and (key := keys.get((message.run_id, message.answers["id"]))):
            yield key, message


def _key(call: ToolCall) -> str:
    return json.dumps([call["tool"], arguments_of(call)], sort_keys=True)


def _has_written(messages: Sequence[Message]) -> bool:
    """Whether a call may have changed the files, which then differ from what the rehearsed run saw."""
    tools = (declared(each.answers["tool"]) for each in messages if each.answers)
    return any(
        tool and tool.effect == "local" and (tool.files == "write" or tool.name == "delegate")
        for tool in tools
    )
