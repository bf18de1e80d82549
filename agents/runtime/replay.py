"""In a rehearsal, answering a read with what the rehearsed run was told."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from agents.catalog import Tool, ToolError, declared
from agents.llm.overview import derived
from agents.llm.providers.history import arguments_of
from agents.models import Message
from agents.models.message import ToolCall
from agents.tools.calls import ERROR, NOT_DONE
from agents.tools.downloads import SAVED
from agents.tools.likeness import Likeness
from agents.tools.registry import Call, Output
from agents.tools.results import CUT, is_for_script
from agents.tools.toolbox import FINDER
from jobs.files.workspace import FileError
from jobs.models import Run
from jobs.runs import exposure
from jobs.runs.tree import descendants

REPLAYED, NOT_STORED = "replayed", "not_stored"  # facts of results
PROOF = "proof"  # in the context of a run that proves a compiled script
# These load something into the conversation, or look at what this very run has made.
ALWAYS_REAL = (FINDER, "screenshot")
MOST_RUNS = 10_000


class NotStored(ToolError):
    """In a proof, a read that the past run did not make. Today's answer could hide a script's fault."""

    facts: Mapping[str, bool] = {NOT_STORED: True}


@dataclass
class Replay:
    results: dict[str, list[Message]]  # by call, in the order in which they came
    by_outline: dict[str, list[Message]]  # those that succeeded, whatever free text their calls had
    mark: exposure.Mark | None
    began: datetime | None  # which is the time for a script
    is_proof: bool  # of a compiled script: it reads nothing anew, and no model takes over from it
    keeps_files: bool  # so that its workspace is a copy of the task's, as that is today

    def answer(self, call: Call, tool: Tool, asked: ToolCall, so_far: Sequence[Message]) -> Output | None:
        """Return the stored result of the same read, if any. A second such call gets the second result."""
        looks_outside = self.is_proof and tool.effect == "local" and tool.exposes and not tool.files
        if not (tool.effect == "read" or looks_outside) or tool.name in ALWAYS_REAL:
            return None
        is_of_files, has_written = tool.files and not tool.opens, tool.files and _has_written(so_far)
        stored = [] if has_written and (is_of_files or not self.is_proof) else self.results.get(_key(asked))
        result = stored and stored[min(_count(_key, asked, so_far), len(stored) - 1)]
        if result and _can_stand_in(result, call):
            return self._again(call, result)
        if self.is_proof and not (is_of_files and (has_written or not self.keeps_files)):
            raise NotStored("The past run has no stored result for this call.")
        return None

    def answer_change(self, call: Call, asked: ToolCall, so_far: Sequence[Message]) -> Output | None:
        """What a recorded change gave when it was really made, since the next call may need its id."""
        stored = self.by_outline.get(_outline(asked), [])
        index = _count(_outline, asked, so_far) if stored else 0
        return self._again(call, stored[index]) if index < len(stored) else None

    def _again(self, call: Call, result: Message) -> Output:
        answers = result.answers or {}
        call.provenance.mark, call.provenance.may_echo = self.mark, True
        call.provenance.addresses += result.addresses
        call.provenance.links += result.links
        if not answers["ok"]:
            raise ToolError(
                result.text.removeprefix(ERROR).removesuffix(f" {result.aside}"), aside=result.aside
            )
        facts = {name: fact for name, fact in answers.items() if name not in ("id", "tool", "ok")}
        return Output(result.text, facts | {REPLAYED: True}, result.images)


def _can_stand_in(result: Message, call: Call) -> bool:
    if SAVED in (facts := result.answers or {}):  # its file would be missing from this run's workspace
        return False
    return not (is_for_script(call) and CUT in facts)  # a script needs all of it


def replay_for(run: Run) -> Replay | None:
    """None unless the run, or one of its ancestors, rehearses another."""
    found: Run | None = run
    while found and found.dry_run and not found.rehearses:
        found = found.parent
    if not (found and found.rehearses):
        return None
    tree, is_proof = ids_in_tree(found.rehearses), bool(found.context.get(PROOF))
    began = Run.objects.filter(pk=found.rehearses).values_list("started_at", flat=True).first()
    keeps_files = bool(found.task and found.task.keep_workspace)
    replay = Replay(
        defaultdict(list), defaultdict(list), exposure.mark_of(*tree), began, is_proof, keeps_files
    )
    for call, result in calls_of(tree):
        answers = result.answers or {}
        if is_proof and found is run:
            make_whole(result)
        if answers["ok"] or is_proof:
            replay.results[_key(call)].append(result)
        if answers["ok"] and NOT_DONE not in answers:
            replay.by_outline[_outline(call)].append(result)
    return replay


def calls_of(runs: Sequence[UUID]) -> Iterator[tuple[ToolCall, Message]]:
    """Their calls that have results, in order."""
    return _results(Message.objects.filter(run__in=runs).exclude(position=None).order_by("pk"))


def make_whole(result: Message) -> None:
    """A script is given all of a result, where a model was shown a part. This stores nothing."""
    if result.answers and (path := result.answers.get(CUT)):
        with suppress(FileError):
            result.text = result.conversation.files.read(path).decode(errors="replace")
            del result.answers[CUT]


def ids_in_tree(root: UUID) -> list[UUID]:
    rows = Run.objects.values_list("pk", "kind", named=True)
    return [root, *(each.pk for each in descendants([root], rows, most=MOST_RUNS - 1))]


def _results(messages: Iterable[Message]) -> Iterator[tuple[ToolCall, Message]]:
    calls: dict[object, ToolCall] = {}
    for message in messages:
        for call in message.calls:
            calls[message.run_id, call["id"]] = call
        if message.answers and (answered := calls.get((message.run_id, message.answers["id"]))):
            yield answered, message


def _count(key: Callable[[ToolCall], str], asked: ToolCall, so_far: Sequence[Message]) -> int:
    def key_of(call: ToolCall, result: Message) -> str:
        return derived(result, key.__name__, lambda _: key(call))

    wanted = key(asked)
    return sum(key_of(call, result) == wanted for call, result in _results(so_far))


def _key(call: ToolCall) -> str:
    given = {name: each for name, each in arguments_of(call).items() if each is not None}
    return json.dumps([call["tool"], given], sort_keys=True)


def _outline(call: ToolCall) -> str:
    return Likeness(call["tool"], arguments_of(call)).outline


def _has_written(messages: Sequence[Message]) -> bool:
    """Whether a call may have changed the files, which then differ from what the rehearsed run saw."""
    tools = (declared(each.answers["tool"]) for each in messages if each.answers)
    return any(
        tool and tool.effect == "local" and (tool.files == "write" or tool.name == "delegate")
        for tool in tools
    )
