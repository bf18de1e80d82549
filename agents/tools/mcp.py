"""The tools of registered MCP servers, as an agent's own."""

import asyncio
import base64
import hashlib
import json
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any, Self
from urllib.parse import unquote

import httpx2
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError

from agents.catalog import MCP_PREFIX, NoEffect, OutcomeUnknown, Tool, ToolError, TryLater
from agents.isolation.images import Image, as_image, image_type, scaled_down
from agents.isolation.readers import Unreadable
from agents.models import Message
from agents.tools.calls import ERROR
from agents.tools.downloads import SAVED, save_download, without_secrets
from agents.tools.registry import NAME, Call, Output
from agents.tools.rights import Rights
from jobs.models import McpServer, Run
from jobs.network import asks_to_wait, retry_after
from jobs.outcomes import NOT_CONNECTED, Failed
from jobs.rights import Effect
from jobs.services.mcp.calls import ToolCall
from jobs.services.mcp.client import McpFailure
from jobs.services.mcp.grants import NotAuthorized
from jobs.services.mcp.listings import claimed_effect
from jobs.services.mcp.sessions import LIST_SECONDS, Session, session_for
from jobs.text.addresses import TAIL, addresses_in
from jobs.text.storable import storable
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

CONNECT_SECONDS = 30
DESCRIPTION_LENGTH = 2_000
MAX_IMAGES, MAX_FILES = 8, 20
ADDRESS_NAME = re.compile(r"(?:url|uri|href|link|host|hostname|domain)s?$", re.IGNORECASE)

# A run asks again each time that it wakes, and should not wait for a hanging server each time.
# With OAuth it is by user too, since it may be one user's token that hangs.
_silent_until: dict[tuple[int, int | None], float] = {}


class NotConnected(NoEffect):
    facts = {**NoEffect.facts, NOT_CONNECTED: True}


@dataclass(frozen=True, kw_only=True)
class McpTool(Tool):
    server: McpServer
    remote: Any  # as the server lists it

    @property
    def references(self) -> list[str]:
        return [f"{self.server}/{self.remote.name}", f"{self.server}/*"]

    @property
    def target(self) -> str:
        return self.server.url or json.dumps(self.server.argv)

    @property
    def is_restricted(self) -> bool:
        return True

    def current_for(self, principal: User) -> Self:
        server = McpServer.objects.filter(pk=self.server.pk).first()
        if server is None or not server.usable_by(principal):
            raise PermissionDenied(f"{principal} may not use the MCP server {self.server}.")
        return replace(self, effect=_effect(server, self.remote), server=server)


async def tools_of_servers(attempt: Attempt, rights: Rights) -> tuple[list[Tool], list[Tool], dict[str, str]]:
    """The tools that the run may use, all that there are, and what is wrong with the other servers."""
    if not (names := rights.agents[0].servers):
        return [], [], {}
    servers = McpServer.objects.usable_by(rights.principal).filter(name__in=names).order_by("name")
    usable = await query(lambda: list(servers.all()))
    troubles = {name: f"{rights.principal} may not use {name}." for name in names - set(map(str, usable))}
    failures: dict[str, Failed] = {}
    listings = await asyncio.gather(*(_list(server, rights.principal, failures) for server in usable))
    _require_mcp_grants(attempt.run, failures)
    troubles |= {name: str(failure) for name, failure in failures.items()}
    for trouble in troubles.values():
        await attempt.write(_warn, attempt.run, trouble)
    tools: list[Tool] = [tool for listing in listings for tool in listing]
    return [tool for tool in tools if rights.allows(tool)], tools, troubles


async def tools_of_server(principal: User, name: str) -> list[McpTool]:
    """Return all of one server's tools. Raise TryLater if it is down, and NoEffect if it refuses."""
    server = await query(McpServer.objects.usable_by(principal).filter(name=name).first)
    if server is None:
        raise NoEffect(f"{principal} may not use the MCP server {name}.")
    failures: dict[str, Failed] = {}
    tools = await _list(server, principal, failures)
    if failures:
        raise _not_carried_out(server, failures[name])
    return tools


def _require_mcp_grants(run: Run, failures: dict[str, Failed]) -> None:
    """In a chat the model tells the user. Elsewhere the run would seem to have done its work."""
    refusals = [each for _, each in sorted(failures.items()) if isinstance(each, NotAuthorized)]
    if refusals and run.kind == "agent" and not run.attended:
        code = NOT_CONNECTED if any(each.needs_user for each in refusals) else "mcp"
        raise Failed(code, "\n".join(map(str, refusals)))


def fail_if_not_connected(run: Run, messages: Sequence[Message]) -> None:
    """Fail an unattended run if a call of its last reply has found that its grant has lapsed."""
    for message in () if run.attended else reversed(messages):
        if message.role == Message.Role.ASSISTANT:
            return
        if message.answers and NOT_CONNECTED in message.answers:
            raise Failed(NOT_CONNECTED, message.text.removeprefix(ERROR))


def _warn(run: Run, text: str) -> None:
    if not run.events.filter(type="warning", data__text=text).exists():
        run.record("warning", text=text)


async def _list(server: McpServer, principal: User, failures: dict[str, Failed]) -> list[McpTool]:
    key = server.pk, principal.pk if server.oauth else None
    if time.monotonic() < _silent_until.get(key, 0):
        failures[server.name] = Failed("timeout", f"{server} did not list its tools in time.")
        return []
    try:
        async with asyncio.timeout(min(CONNECT_SECONDS, max(server.timeout, 10))):
            listed = await (await session_for(server, principal.pk)).tools()
    except TimeoutError:
        _silent_until[key] = time.monotonic() + LIST_SECONDS
        return await _list(server, principal, failures)
    except Failed as failure:
        failures[server.name] = failure
        return []
    return [_as_tool(server, remote) for remote in sorted(listed, key=lambda each: each.name)]


def tool_unlisted(server: McpServer, name: str, effect: Effect) -> McpTool:
    """A tool as far as it is known without asking its server, which only workers do."""
    remote = SimpleNamespace(name=name, title="", description="", annotations=None, input_schema={})
    return replace(_as_tool(server, remote), effect=effect)


def _as_tool(server: McpServer, remote: Any) -> McpTool:
    effect = _effect(server, remote)
    is_open = not (remote.annotations and remote.annotations.open_world_hint is False)
    return McpTool(
        exposes=False,  # `_call` does, once it has reached the server
        name=name_for(server.name, remote.name),
        description=storable(remote.description or remote.title or remote.name)[:DESCRIPTION_LENGTH],
        function=partial(_call, server.pk, remote.name, is_open),
        opens=partial(_addresses_among, effect) if is_open else None,
        parse=_arguments,
        schema=lambda: storable(remote.input_schema),
        effect=effect,
        repeatable=effect == "read",
        connects=True,
        timeout=server.timeout,
        activity=f"Using {server}/{remote.name}".replace("{", "{{").replace("}", "}}"),
        server=server,
        remote=remote,
    )


def name_of(reference: str) -> str:
    """Return the name under which the model calls a tool that an agent lists."""
    server, slash, tool = reference.partition("/")
    return name_for(server, tool) if slash else reference


def is_of_server(name: str, server: str) -> bool:
    """Whether `name_for` can have given this name to one of the server's tools."""
    if "___" in name:
        return name.startswith(_marked_stem(server, ""))
    return "__" not in f"{server}_" and name.startswith(f"{MCP_PREFIX}{server}__")


def _marked_stem(server: str, tool: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", f"{MCP_PREFIX}{server[:16]}__{tool}")[:51]


def name_for(server: str, tool: str) -> str:
    """Return the tool's name for the model. One that is invalid or ambiguous gets a stable hash suffix."""
    plain = f"{MCP_PREFIX}{server}__{tool}"
    if NAME.fullmatch(plain) and "__" not in f"{server}_" and "___" not in plain:
        return plain
    mark = hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:10]
    return f"{_marked_stem(server, tool)}___{mark}"


def _effect(server: McpServer, remote: Any) -> Effect:
    return server.effect_of(remote.name, claimed_effect(remote.annotations))


def _arguments(given: object) -> dict[str, Any]:
    """Check only that they are an object. The server validates them against its own schema."""
    if not isinstance(given, dict):
        raise ValidationError("They must be a JSON object.")
    return given


def _addresses_among(effect: Effect, /, **arguments: Any) -> list[str]:
    """Return the addresses that the call may open. Links in prose count only for a read or local tool."""
    in_prose = addresses_in(arguments) if effect in ("read", "local") else []
    return [*(each for each in in_prose if not TAIL.search(each)), *_whole_addresses(arguments)]


def _whole_addresses(value: object, name: str = "") -> Iterator[str]:
    match value:
        case dict():
            yield from (each for key, inner in value.items() for each in _whole_addresses(inner, key))
        case list():
            yield from (each for inner in value for each in _whole_addresses(inner, name))
        case str() if value and (ADDRESS_NAME.search(name) or re.match(r"\s*https?://\S*\s*$", value, re.I)):
            yield value


async def _call(server_id: int, tool: str, is_open: bool, call: Call, /, **arguments: Any) -> Output:
    server = await query(McpServer.objects.get, pk=server_id)
    remote = ToolCall(tool, arguments, is_over_http=bool(server.url))

    async def send(client: Any) -> Any:
        await call.before_sending()
        return await remote.send(client)

    try:
        session = await session_for(server, call.attempt.run.principal_id)
        if is_open:
            call.expose(f"the MCP tool {server}/{tool}")
        answer = await session.use(send)
    except Failed as failure:
        if remote.may_have_acted:
            raise OutcomeUnknown(f"{failure} Whether the call took effect is unknown.") from None
        raise _not_carried_out(server, failure, remote) from None
    return await _output(call, session, answer)


def _not_carried_out(server: McpServer, failure: Failed, call: ToolCall | None = None) -> NoEffect:
    """Tell a refusal, which a person has to mend, from an outage or a request to wait."""
    answer = call.rejection if call else None
    answer = answer or (failure.rejection if isinstance(failure, McpFailure) else None)
    later = f"The MCP server {server} is not available.\n{failure}"
    if isinstance(failure, NotAuthorized):
        return NotConnected(str(failure)) if failure.needs_user else TryLater(later)
    if answer and (asks_to_wait(answer.status_code, answer.headers) or _has_lost_session(answer)):
        return TryLater(later, retry_after(answer.headers))
    is_refused = (call and call.is_refused) or (answer and answer.status_code < 500)
    return NoEffect(str(failure)) if is_refused else TryLater(later)


def _has_lost_session(answer: httpx2.Response) -> bool:
    """As after a restart of the server. The next try opens a new one."""
    return answer.status_code == 404 and "mcp-session-id" in answer.request.headers


async def _output(call: Call, session: Session, answer: Any) -> Output:
    text = session.link.text_of(answer)
    if answer.structured_content is not None and not _repeats(answer):
        structured = session.link.masker.mask(json.dumps(answer.structured_content, ensure_ascii=False))
        text = f"{text}\n{structured}".strip()
    if answer.is_error:
        raise ToolError(text)
    encoded = [each for part in answer.content if (each := _encoded_image(part))]
    images = list(filter(None, [await _image(each) for each in encoded[:MAX_IMAGES]]))
    lost = f"\n[{len(encoded) - len(images)} image(s) left out.]" if len(encoded) > len(images) else ""
    files = list(filter(None, map(_encoded_file, answer.content)))
    notes = [await _save(call, session, *each) for each in files[:MAX_FILES]]
    notes += [f"[{len(files) - MAX_FILES} file(s) left out.]"] if files[MAX_FILES:] else []
    return Output("\n".join([text + lost, *notes]), {SAVED: True} if files else {}, images)


def _encoded_file(part: Any) -> tuple[str, str, str] | None:
    """Return the name, the type and the base64 of a part that is not text."""
    if part.type == "resource" and (blob := getattr(part.resource, "blob", None)):
        return unquote(str(part.resource.uri).partition("?")[0]), part.resource.mime_type or "", blob
    return (part.type, part.mime_type, part.data) if part.type in ("image", "audio") else None


async def _save(call: Call, session: Session, name: str, content_type: str, data: str) -> str:
    masker = session.link.masker
    try:
        content = await asyncio.to_thread(lambda: without_secrets(base64.b64decode(data), masker.pattern))
    except ValueError:
        return "[A file was left out, since it is not valid base64.]"
    return await save_download(call, masker.mask(name), content_type, content)


def _repeats(answer: Any) -> bool:
    """Whether the text already holds the structured content, as the specification advises."""
    texts, structured = (
        [part.text for part in answer.content if part.type == "text"],
        answer.structured_content,
    )
    values: list[object] = []
    for text in texts:
        try:
            values.append(json.loads(text))
        except (ValueError, RecursionError):
            values.append(text)
    # The SDKs put a value that is no object under `result`, and send a list as a text for each item.
    forms = [*texts, *values, texts, values]
    return any(structured in (each, {"result": each}) for each in forms)


def _encoded_image(part: Any) -> str | None:
    if part.type == "resource" and (part.resource.mime_type or "").startswith("image/"):
        return getattr(part.resource, "blob", None)
    return part.data if part.type == "image" else None


async def _image(data: str) -> Image | None:
    try:
        content = base64.b64decode(data)
        return as_image(content) or (await scaled_down(content) if image_type(content) else None)
    except (ValueError, Unreadable):
        return None
