"""What a tool's result brings into its conversation: addresses that may be opened, and private text."""

from itertools import chain

from agents.catalog import Tool
from agents.llm.providers.history import arguments_of
from agents.models import Message
from agents.models.message import ToolCall
from agents.runtime.turn import Turn
from agents.tools.calls import NOT_DONE, OpenCall
from agents.tools.registry import Call
from agents.tools.services import ServiceTool
from jobs.text import addresses, echoes
from jobs.text.storable import map_strings


def note_provenance(turn: Turn, call: Call, tool: Tool, pending: OpenCall, result: Message) -> None:
    """Set the result's `addresses`, `links` and `private`."""
    provenance, facts, found = call.provenance, result.answers or {}, list[str]()
    if not provenance.may_echo or (tool.files == "read" and facts["ok"]):
        found = addresses.addresses_in([result.text, addresses.unescaped(result.text)])
    if found and call.mark and not tool.files:
        found = _without_echoes(turn, tool, pending, found)
    # `Store` drops what an exposed workspace's files give. A collection's come with a mark of their own.
    if provenance.mark and (not tool.files or (tool.files == "read" and not call.files_mark)):
        result.links = [*provenance.addresses, *provenance.links, *found]
    else:
        result.addresses, result.links = [*provenance.addresses, *found], provenance.links
    result.private = not (tool.impersonal or NOT_DONE in facts)


def _without_echoes(turn: Turn, tool: Tool, pending: OpenCall, found: list[str]) -> list[str]:
    """Drop those that repeat words of this call or an address in any call, unless others said it first."""
    messages = turn.history.messages
    given = chain(*(chain(each.addresses, each.links) for each in messages))
    said = [each.text for each in messages if each.is_request and each.speaker and each.source != "job"]
    prompt = "" if turn.has_exposed_input else str(turn.run.input.get("prompt", ""))
    known = echoes.squeezed(" ".join([turn.instructions, prompt, *said, *given]))
    calls = [
        _readings_of(call)
        for call in chain(*(each.calls for each in messages))
        if not ((called := turn.toolbox.known.get(call["tool"])) and called.impersonal)
    ]
    written = echoes.whole(addresses.addresses_in(calls, bare=True), known)
    words = written | echoes.words_in(_readings_of(pending.call), known)
    # A service learns nothing from being sent its own question again.
    home = tool.service.base_url if isinstance(tool, ServiceTool) else ""
    return [each for each in found if not echoes.repeats(each, written if _is_at(home, each) else words)]


def _readings_of(call: ToolCall) -> list[object]:
    """An answer's escapes are undone before its addresses are read, so the model's must be too."""
    return [arguments := arguments_of(call), map_strings(arguments, addresses.unescaped)]


def _is_at(home: str, link: str) -> bool:
    one, other = addresses.parse(home), addresses.parse(link)
    return bool(one and other and (one.site, one.port) == (other.site, other.port))
