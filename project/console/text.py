"""Runs, times, values and Markdown, formatted for people to read."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from django.db.models import Model
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator
from markdown_it.common.utils import escapeHtml
from markdown_it.token import Token

from agents.models import Question
from agents.search.folders import COLLECTIONS
from jobs.files.workspace import MOUNT_POINT
from jobs.kinds.notifications.reports import is_picture
from jobs.models import Run
from jobs.models.run import StartedBy
from jobs.text.dialect import Dialect
from jobs.text.markup import file_in, linked
from project.amounts import NOTHING, duration, roughly
from project.console.routes import address_of

PLACE = re.compile(r"#(?:page=(?P<page>\d+)|L(?P<line>\d+)[-L\d]*)$")
IN_A_COLLECTION = re.compile(rf"{COLLECTIONS}/(?P<name>[^/]+)/(?P<path>.+)")
ANCHOR = '<a href="{}" rel="noopener noreferrer" target="_blank">{}</a>'
GISTS = ("title", "prompt", "question", "brief", "wish", "why", "command", "argv", "tool", "text", "model")


def as_text(value: object) -> str:
    """Format a value: a list of numbers on one line, a list of lines one to a line, others as JSON."""
    if isinstance(value, list) and value:
        if all(isinstance(each, int) for each in value):
            return ", ".join(map(str, value))
        if all(isinstance(each, str) and each.strip() and each.isprintable() for each in value):
            return "\n".join(value)
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


def time_taken(run: Run) -> str:
    return duration((run.finished_at or timezone.now()) - run.started_at if run.started_at else None)


def when(moment: datetime | None) -> str:
    if moment is None:
        return NOTHING
    seconds = (ahead := moment - timezone.now()).total_seconds()
    if seconds > 0:
        words = f"in {roughly(ahead) if seconds > 60 else 'under a minute'}"
    else:
        words = f"{roughly(ahead)} ago" if seconds < -60 else "just now"
    return format_html(
        '<time title="{}">{}</time>', f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}", words
    )


def gist(run: Run) -> str:
    """A run's title or input, shortened to one line."""
    if run.kind == "map" and not run.title:
        return f"{run.input.get('kind')} for each of {run.input.get('file') or 'its inputs'}"[:200]
    asked = run.title or next((run.input[name] for name in GISTS if run.input.get(name)), "")
    text = " ".join(map(str, asked)) if isinstance(asked, list) else str(asked)
    return Truncator(" ".join(text[:400].split())).chars(80) or (
        "A reply to a job's outcome" if run.started_by == StartedBy.STEER else str(run)
    )


def asker_of(question: Question) -> str:
    """Its task, its chat or else its run."""
    chat = question.conversation
    return str(question.run.charged_to or (chat if chat.is_chat else gist(question.run)))


def version_of(question: Question) -> str:
    """It changes when a proposal is held back or asked about again, so that a page replaces its card."""
    return f"{question.expires_at.timestamp()}-{question.is_held}"


def badge(status: str) -> str:
    return format_html('<span class="badge {0}">{0}</span>', status)


def is_web_address(url: object) -> bool:
    return isinstance(url, str) and url.lower().startswith(("http://", "https://"))


def _path_in(url: str) -> str:
    """The path that a link names in a workspace, or "" if it leads anywhere else."""
    path = file_in(url).removeprefix(f"{MOUNT_POINT}/").removeprefix("./")
    has_scheme = ":" in url.removeprefix("sandbox:").partition("/")[0]
    is_inside = not (has_scheme or path.startswith(("/", "#")) or ".." in path.split("/"))
    return path if is_inside else ""


def _in_a_collection(url: str) -> dict[str, str]:
    found = IN_A_COLLECTION.fullmatch(file_in(url))
    return found.groupdict() if found and ".." not in found[0].split("/") else {}


def _address_for(url: str, holder: Any) -> str:
    """Where a link leads. One to a page or a line of a file opens there."""
    found = PLACE.search(url)
    file, place = (url[: found.start()], found.groupdict()) if found else (url, {})
    query = {name: number for name, number in place.items() if number}
    if named := _in_a_collection(file):
        user = holder.principal_id if isinstance(holder, Run) else "" if holder.in_group else holder.owner_id
        address = reverse("nightcrew:agents_collection_named", kwargs=named)
        return f"{address}?{urlencode(query | {'user': user})}#cited"
    if not (path := _path_in(file)):
        return url
    files = address_of(holder, "files")
    return (
        f"{files.removesuffix('files/')}cited/{quote(path)}?{urlencode(query)}#cited"
        if query
        else files + quote(path)
    )


class Markdown(Dialect):
    def validateLink(self, url: str) -> bool:
        return (
            is_web_address(url) or url.startswith("mailto:") or bool(_path_in(url) or _in_a_collection(url))
        )


def _open_link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    link = tokens[index].attrs
    env["is_in_link"] = True
    link["href"] = _address_for(str(link["href"]), env["holder"])
    link |= {"rel": "noopener noreferrer", "target": "_blank"}
    return str(renderer.renderToken(tokens, index, options, env))


def _close_link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    env["is_in_link"] = False
    return "</a>"


def _text(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    text = tokens[index].content
    pieces = [(text, "")] if env.get("is_in_link") else linked(text)
    return "".join(format_html(ANCHOR, link, piece) if link else escapeHtml(piece) for piece, link in pieces)


def _image(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    """Only the workspace's pictures are loaded. Another would tell its server what the model put in `src`."""
    url = str(tokens[index].attrs["src"])
    label = renderer.renderInlineAsText(tokens[index].children, options, env) or url
    address = _address_for(url, env["holder"])
    is_shown = is_picture(_path_in(url)) and not (_in_a_collection(url) or PLACE.search(url))
    picture = format_html('<img src="{}" alt="{}" loading="lazy">', address, label) if is_shown else ""
    shown = picture or format_html("{}", label)
    return shown if env.get("is_in_link") else format_html(ANCHOR, address, shown)


_markdown = Markdown()
_markdown.add_render_rule("image", _image)
_markdown.add_render_rule("link_open", _open_link)
_markdown.add_render_rule("link_close", _close_link)
_markdown.add_render_rule("text", _text)


def markdown(text: str, holder: Model) -> SafeString:
    """A link to a path leads to that file of the holder, which is a conversation or a run."""
    return SafeString(_markdown.render(text, {"holder": holder}))
