"""The demo sub-agent's tools. The facts on their results record the page and each action on it."""

from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

from pydantic import Field

from agents.isolation.browser.browser import Action, CutOff, NoBrowser
from agents.isolation.browser.policy import HEIGHT, WIDTH
from agents.isolation.browser.session import Session, View
from agents.models import Conversation, Message
from agents.prompts import render
from agents.runtime.progress import ONLY_LOOKED
from agents.tools.edits import Old, edited
from agents.tools.registry import Call, Output, ToolError, tool
from jobs.schemas import Text
from jobs.worker.database import query

MAX_PAGE_LENGTH = 500_000
SECONDS = 900  # most of which is for the wait for a browser

session: ContextVar[Session] = ContextVar("session")

Html = Annotated[Text, Field(max_length=MAX_PAGE_LENGTH, description="The whole document.")]
Selector = Annotated[
    str | None, Field(description="One from the list of controls, any CSS selector, or text=Its label.")
]


@dataclass(frozen=True)
class Trial:
    """The last page that was submitted, and how it has fared."""

    actions: list[Action]  # the first loads it
    problems: list[str]
    no_browser: str

    @property
    def html(self) -> str:
        return str(self.actions[0]["html"])

    def with_problems(self, more: list[str]) -> Self:
        return replace(self, problems=list(dict.fromkeys([*self.problems, *more])))


def last_trial(conversation: Conversation) -> Trial | None:
    results = conversation.transcript().filter(role=Message.Role.TOOL)
    loads = results.filter(answers__tool__in=["submit_demo", "edit_demo"], answers__ok=True)
    start = loads.values_list("position").last()
    if start is None:
        return None
    facts = [each or {} for each in results.filter(position__gte=start[0]).values_list("answers", flat=True)]
    return Trial(
        actions=[each["action"] for each in facts if "action" in each],
        problems=list(dict.fromkeys(problem for each in facts for problem in each.get("problems", []))),
        no_browser=facts[0].get("no_browser", ""),
    )


@tool(
    effect="local",
    repeatable=True,
    files="write",
    listed=False,
    timeout=SECONDS,
    exposes=False,
    activity="Testing the page",
)
async def submit_demo(call: Call, html: Html) -> Output:
    """Replace the page, and load it in a browser. Returns what went wrong, its controls and a screenshot."""
    return await _load(html)


@tool(
    effect="local",
    repeatable=True,
    files="write",
    listed=False,
    timeout=SECONDS,
    exposes=False,
    activity="Changing the page",
)
async def edit_demo(call: Call, old: Old, new: str) -> Output:
    """Replace `old`, which must occur exactly once in the page's source, with `new`, and load it afresh."""
    return await _load(edited((await _trial(call)).html, old, new, "the page", MAX_PAGE_LENGTH))


async def _load(html: str) -> Output:
    action = {"do": "load", "html": html}
    try:
        return _shown(await session.get().perform(action), {"action": action})
    except CutOff as error:
        return Output(f"{error} Mend it, and submit again.", {"action": action, "problems": [str(error)]})
    except NoBrowser as error:
        text = (
            f"The page is kept, but cannot be tested. {error} Read it over with care, then write your notes."
        )
        return Output(text, {"action": action, "no_browser": str(error)})


@tool(
    effect="local",
    repeatable=True,
    listed=False,
    timeout=SECONDS,
    exposes=False,
    activity="Clicking in the page",
)
async def click(
    call: Call,
    selector: Selector = None,
    x: Annotated[int | None, Field(ge=0, lt=WIDTH)] = None,
    y: Annotated[int | None, Field(ge=0, lt=HEIGHT)] = None,
) -> Output:
    """Click an element or, as on a canvas, the point x, y of the window. Returns the page as it then is."""
    if not selector and (x is None or y is None):
        raise ToolError("Give a selector, or both x and y.")
    return await _act(call, {"do": "click", "selector": selector, "x": x, "y": y})


@tool(
    effect="local",
    repeatable=True,
    listed=False,
    timeout=SECONDS,
    exposes=False,
    activity="Typing in the page",
)
async def type(
    call: Call,
    text: Annotated[str, Field(max_length=2000)] = "",
    selector: Selector = None,
    key: Annotated[
        str | None, Field(description="Pressed after the text: Enter, ArrowLeft, Control+z.")
    ] = None,
) -> Output:
    """Set a field, slider or list to the text, or with no selector type it. Returns the page afterwards."""
    if not (text or selector or key):
        raise ToolError("Give a text, a selector or a key.")
    return await _act(call, {"do": "type", "text": text, "selector": selector, "key": key})


@tool(effect="read", listed=False, timeout=SECONDS, exposes=False, activity="Looking at the page")
async def screenshot(call: Call, whole_page: bool = False) -> Output:
    """Look again, to see what is below the window or has changed with time. The other tools look already."""
    return await _act(call, {"do": "look", "whole_page": whole_page})


async def _trial(call: Call) -> Trial:
    trial = await query(last_trial, call.conversation)
    if trial is None:
        raise ToolError("There is no page yet. Call submit_demo first.")
    return trial


async def _act(call: Call, action: Action) -> Output:
    trial = await _trial(call)
    try:
        if trial.no_browser:
            raise NoBrowser(trial.no_browser)
        view = await session.get().perform(action, trial.actions)
    except NoBrowser as error:
        raise ToolError(f"There is no browser. {error}") from None
    except CutOff as error:
        return Output(f"{error} Mend it, and submit again.", {"problems": [str(error)]})
    return _shown(view, {ONLY_LOOKED: True} if action["do"] == "look" else {"action": action})


def _shown(view: View, facts: dict[str, Any]) -> Output:
    text = render("demo_view", view=view, too_wide=view.width > WIDTH, goes_on=view.height > HEIGHT)
    picture = {"media_type": "image/jpeg", "data": view.picture}
    return Output(text, facts | {"problems": view.problems}, [picture])
