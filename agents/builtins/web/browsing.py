"""The tools that open a live page in a browser, and act on it by the names in its accessibility tree."""

import hashlib
from collections.abc import Sequence
from typing import Annotated, Any

from django.db.models import Subquery
from pydantic import AfterValidator, Field

from agents.isolation.browser.browser import Action, NoBrowser
from agents.isolation.browser.live import HELD, LOST, LiveBrowser
from agents.models import Agent
from agents.runtime.progress import ONLY_LOOKED
from agents.tools.registry import Call, Output, Preview, ToolError, tool
from agents.tools.results import quoted
from jobs.network import validate_url
from jobs.schemas import Schema, Text
from jobs.text.addresses import is_on_all
from jobs.text.parts import locate
from jobs.worker.attempt import Attempt

SECONDS = 900  # most of which is for the wait for a browser
PART_LENGTH = 15_000
LINES_NEAR, THIS = 10, "<-- this one"
PAGE = "open_page"  # a fact of a result: the page, and the steps that have brought it to its state

_browsers: dict[Attempt, LiveBrowser] = {}

Address = Annotated[str, AfterValidator(lambda url: validate_url(url) or url)]


def _is_reading_on(call: Call, url: str, find: str | None, offset: int) -> bool:
    return bool(find or offset) and call.attempt in _browsers and _browsers[call.attempt].url == url


@tool(
    effect="local",
    impersonal=True,
    repeatable=True,
    timeout=SECONDS,
    opens=lambda url, **_: [url],
    is_cached=_is_reading_on,
    activity="Opening {url}",
)
async def browser_open(
    call: Call, url: Address, find: Text | None = None, offset: Annotated[int, Field(ge=0)] = 0
) -> Output:
    """Open a page in a browser, to click or type in it. To read on in the open page, add find or offset."""
    action = {"do": "look"} if _is_reading_on(call, url, find, offset) else {"do": "open", "url": url}
    return _shown(call, await _perform(call, action), find, offset)


class Click(Schema):
    name: Text
    role: str | None = None
    nth: int = Field(default=1, ge=1)
    send: bool = Field(default=False, description="Only after a click whose request was held back.")


def _page_before(call: Call, name: str, role: str | None, nth: int, send: bool) -> dict[str, Any]:
    """The page as the model last saw it. An approved click is made in a new browser, which must get there."""
    position, index = map(int, call.key.split("."))
    transcript = call.conversation.transcript()
    before = transcript.filter(position__lte=position + index, answers__has_key=PAGE)
    own = before.filter(run=Subquery(transcript.filter(position=position).values("run")))
    click = {"do": "click", "name": name, "role": role, "nth": nth}
    for text, facts in own.reverse().values_list("text", "answers"):
        page = (facts or {})[PAGE]
        if send and page["steps"][-1:] == [click | {HELD: True}]:
            continue  # that try has spoilt the page, so this one starts from where it did
        target = page["forms"].get(" ".join(name.split())) if role in (None, "button") else None
        return {
            "url": page["url"],
            "steps": page["steps"],
            "seen": (_near(name, nth, text) if page["is_whole"] else "") or page["digest"],
            "send": send or bool(target and _is_outside_hosts(call.toolbox.agents, target)),
        }
    raise ToolError(LOST)


def _near(name: str, nth: int, shown: str) -> str:
    """The lines of the tree around an element, as far as its namesakes. They tell one row from the next."""
    lines = [each.strip()[:200] for each in shown.splitlines() if each.lstrip().startswith("- ")]
    found = [-1, *(at for at, each in enumerate(lines) if f'"{name}"' in each), len(lines)]
    if nth > len(found) - 2:
        return ""
    previous, at, following = found[nth - 1 : nth + 2]
    before, after = lines[previous + 1 : at][-LINES_NEAR:], lines[at + 1 : following][:LINES_NEAR]
    return "\n".join([*before, f"{lines[at]}  {THIS}", *after])


def _digest_of(tree: str) -> str:
    return hashlib.sha256(tree.encode(errors="replace")).hexdigest()


def _preview_click(
    call: Call, name: str, nth: int, url: str, steps: list[Action], seen: str, send: bool, **_: object
) -> Preview:
    first = [
        f"Click {each['name']!r}" if each["do"] == "click" else f"Type {each['fields']}" for each in steps
    ]
    which = f" (number {nth} of that name)" if nth > 1 else ""
    click = f"Click {name!r}{which}{', and let the page send its request, such as a form' if send else ''}"
    lines = [f"Open {url}", *first, click, *([f"\nIn the page:\n{seen}"] if THIS in seen else [])]
    return Preview(f"Click {name!r} on {url}", "\n".join(lines))


@tool(
    effect="local",
    impersonal=True,
    arguments=Click,
    completes=_page_before,
    acts_on=lambda url, **_: url,
    mutates_if=lambda agents, send, **_: send and not _has_every_host(agents),
    preview=_preview_click,
    timeout=SECONDS,
    activity="Clicking {name}",
)
async def browser_click(
    call: Call, url: str, steps: list[Action], seen: str, send: bool, **element: Any
) -> Output:
    """Click a link, button or box in the open page, by its name in the tree."""
    if not _browser(call).is_at(url, steps):  # as after a wait for approval
        view = await _perform(call, {"do": "open", "url": url, "steps": steps})
        if seen not in (_near(element["name"], element["nth"], view["text"]), _digest_of(view["text"])):
            raise ToolError("Nothing was clicked, because the page has changed since it was seen.")
    return _shown(call, await _perform(call, {"do": "click", **element}, is_approved=send))


def _is_outside_hosts(agents: Sequence[Agent], url: str, **_: object) -> bool:
    return not is_on_all([agent.hosts for agent in agents], url)


def _has_every_host(agents: Sequence[Agent]) -> bool:
    return {"*" in agent.hosts for agent in agents} == {True}


@tool(
    effect="local",
    impersonal=True,
    mutates_if=_is_outside_hosts,
    timeout=SECONDS,
    opens=lambda url, **_: [url],
    activity="Typing in {url}",
)
async def browser_type(
    call: Call,
    url: Address,
    fields: Annotated[
        dict[str, str], Field(min_length=1, max_length=30, description="Texts, by field's name.")
    ],
    submit: Annotated[bool, Field(description="Press Enter in the last.")] = False,
) -> Output:
    """Fill in a page's fields and lists, all in one call. The page is opened if it is not the open one."""
    if _browser(call).url != url:  # as after a wait for approval
        await _perform(call, {"do": "open", "url": url})
    agents = call.toolbox.agents  # with no approval, the text must not go to another host
    stay = not (_is_outside_hosts(agents, url) or _has_every_host(agents))
    typing = {"do": "type", "url": url, "fields": fields, "submit": submit, "stay": stay}
    return _shown(call, await _perform(call, typing, is_approved=not stay))


@tool(effect="local", impersonal=True, repeatable=True, timeout=SECONDS, activity="Looking at the page")
async def browser_screenshot(call: Call) -> Output:
    """See the open page as a picture."""
    view = await _perform(call, {"do": "picture"})
    picture = {"media_type": "image/jpeg", "data": view["picture"]}
    return Output(f"{quoted(view['url'])}\n{view['remark']}".strip(), {ONLY_LOOKED: True}, [picture])


def _browser(call: Call) -> LiveBrowser:
    if (attempt := call.attempt) not in _browsers:
        _browsers[attempt] = browser = LiveBrowser(attempt)
        attempt.cleanup.push_async_callback(browser.aclose)
        attempt.cleanup.callback(_browsers.pop, attempt)
    return _browsers[attempt]


async def _perform(call: Call, action: Action, is_approved: bool = False) -> dict[str, Any]:
    """Unless it is approved as a change, the page may send more than a GET only to the agents' `hosts`."""
    hosts = [["*"]] if is_approved else [agent.hosts for agent in call.toolbox.agents]
    if url := action.get("url") or _browser(call).url:
        call.expose(f"the page {url}")
    try:
        view = await _browser(call).perform(action, hosts)
    except NoBrowser as error:
        raise ToolError(f"There is no browser. {error}") from None
    call.provenance.addresses += [
        view["url"],
        *(each for each in view.get("links", []) if isinstance(each, str)),
    ]
    if target := view["leads_to"]:
        call.provenance.addresses.append(target)
        view["remark"] += f" It leads out of your hosts. Open it with browser_open. {quoted(target)}"
    return view


def _shown(call: Call, view: dict[str, Any], find: str | None = None, offset: int = 0) -> Output:
    tree, room = view["text"], max(min(PART_LENGTH, call.room - 1000), 500)
    start, found = locate(find, [tree], offset) if find else (offset, "")
    end = (start := start or 0) + room
    more = f"It has {len(tree):,} characters. Go on with offset {end}." if end < len(tree) else ""
    status = f"The server answered HTTP {view['status']}." if view["status"] >= 400 else ""
    page = quoted(f"Address: {view['url']}\nTitle: {view['title']}\n\n{tree[start:end]}")
    text = "\n".join([page, *(f"[{each}]" for each in (status, found, more) if each), view["remark"]]).strip()
    state = {"url": view["url"], "steps": list(_browser(call).steps), "forms": view["forms"]}
    return Output(text, {PAGE: state | {"is_whole": not (start or more), "digest": _digest_of(tree)}})
