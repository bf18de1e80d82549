import re
from os.path import lexists
from urllib.parse import quote

from django import template

from agents.models import Question
from agents.proposals.outcomes import outcome_of
from agents.services.files import Pinned
from agents.tools.asides import for_people, text_for_people
from agents.tools.calls import ERROR
from agents.tools.titles import shown
from jobs.files.workspace import MOUNT_POINT
from jobs.kinds.notifications.reports import is_picture
from jobs.models import Run
from jobs.runs.receipts import Receipt
from project.amounts import dollars
from project.console import previews, results, routes, sidebar, text

PULL_REQUEST = re.compile(r" Its pull request is (https?://\S+)")

register = template.Library()

for _function in (
    text.markdown,
    for_people,
    text_for_people,
    shown,
    outcome_of,
    text.version_of,
    previews.files_in,
    previews.with_line_breaks,
    is_picture,
    results.pieces_of,
    routes.address_of,
    text.as_text,
    text.asker_of,
    text.badge,
    sidebar.title_of,
    dollars,
    text.gist,
    text.time_taken,
    text.when,
):
    register.filter(_function)


@register.filter
def without_error_prefix(text: str) -> str:
    return text.removeprefix(ERROR)


@register.filter
def number(count: int | None) -> str:
    return f"{count or 0:,}"


@register.filter
def in_words(receipt: dict[str, object]) -> list[tuple[str, str]]:
    return Receipt.model_validate(receipt).in_words()


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ").capitalize()


@register.filter
def entries(fields: dict[str, object]) -> list[tuple[str, object]]:
    """A dict's items. In a template, `.items` would find a key named "items" first."""
    return list(fields.items())


@register.filter
def files_sent_by(question: Question) -> list[tuple[Pinned, str]]:
    """With addresses. A file's copy has what would be sent, whatever has been written over it since."""
    files = [Pinned(**each) for each in (question.pin or {}).get("facts", {}).get("files", [])]
    links = []
    for file in files:
        path = file.copy if lexists(question.conversation.files.root / file.copy) else file.path
        inside = path.removeprefix(f"{MOUNT_POINT}/")
        links.append((file, routes.address_of(question.conversation, "files") + quote(inside)))
    return links


@register.filter
def pull_request_of(action: Run | None) -> str:
    """The address of the one that an action has opened, if any."""
    if not (action and action.kind == "action" and action.input["tool"].startswith("git__")):
        return ""
    found = PULL_REQUEST.search((action.result or {}).get("text", ""))
    return found[1] if found else ""
