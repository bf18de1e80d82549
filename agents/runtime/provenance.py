"""What a tool's result brings into its conversation: addresses that may be opened, and private text."""

from functools import partial
from itertools import chain

from agents.catalog import Tool
from agents.llm.overview import derived
from agents.llm.providers.history import arguments_of
from agents.models import Message
from agents.models.message import ToolCall
from agents.runtime.turn import Turn
from agents.tools.calls import NOT_DONE, OpenCall
from agents.tools.registry import Call
from agents.tools.services import ServiceTool
from jobs.text import addresses, echoes
from jobs.text.storable import map_strings

SEARCHED = 100_000  # characters, on the event loop. Only a script is given a longer result


def note_provenance(turn: Turn, call: Call, tool: Tool, pending: OpenCall, result: Message) -> None:
    """Set the result's `addresses`, `links` and `private`."""
    provenance, facts, found = call.provenance, result.answers or {}, list[str]()
    if not provenance.may_echo or (tool.files == "read" and facts["ok"]):
        text = result.text[:SEARCHED]
        found = addresses.addresses_in([text, addresses.unescaped(text)])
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
    messages, of_scripts = turn.history.messages, turn.history.of_scripts
    given = [_given_in(each) for each in messages if each.addresses or each.links]
    # A script's are many. They are stored by now, so `Store` has dropped any addresses that it would.
    given += [derived(each, "given", _given_in) for each in of_scripts if each.addresses or each.links]
    said = [each.text for each in messages if each.is_request and each.speaker and each.source != "job"]
    prompt = "" if turn.has_exposed_input else str(turn.run.input.get("prompt", ""))
    known = "".join([echoes.squeezed(" ".join([turn.instructions, prompt, *said])), *given])
    calling = [each for each in chain(messages, of_scripts) if each.calls]
    in_calls = (derived(each, "written", partial(_written_in, turn)) for each in calling)
    written = echoes.whole(set(chain(*in_calls)), known)
    words = written | echoes.words_in(_readings_of(pending.call), known)
    # A service learns nothing from being sent its own question again.
    home = tool.service.base_url if isinstance(tool, ServiceTool) else ""
    return [each for each in found if not echoes.repeats(each, written if _is_at(home, each) else words)]


def _given_in(message: Message) -> str:
    return echoes.squeezed(" ".join([*message.addresses, *message.links]))


def _written_in(turn: Turn, message: Message) -> list[str]:
    calls = [
        _readings_of(call)
        for call in message.calls
        if not ((called := turn.toolbox.known.get(call["tool"])) and called.impersonal)
    ]
    return addresses.addresses_in(calls, bare=True)


def _readings_of(call: ToolCall) -> list[object]:
    """An answer's escapes are undone before its addresses are read, so the model's must be too."""
    return [arguments := arguments_of(call), map_strings(arguments, addresses.unescaped)]


def _is_at(home: str, link: str) -> bool:
    one, other = addresses.parse(home), addresses.parse(link)
    return bool(one and other and (one.site, one.port) == (other.site, other.port))
