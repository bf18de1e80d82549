"""Checking a reply's citations of files and pages against what its conversation was shown."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import unquote

from django.db.models import Q

from agents.models import Conversation, Message
from agents.search.folders import COLLECTIONS, is_read_only
from jobs.files.workspace import MOUNT_POINT

SHOWN = "files_shown"  # among a result's facts: for each path, the pages
UNCHECKED = "Cited but never read, so not checked:"
# What these return cannot be told apart by page, so a file that they name counts as read.
OPAQUE = ("run_command", "check_command", "read_command_output", "run_script")
CODE = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
CITATION = re.compile(
    r"\]\((?P<angled><)?(?P<link>(?(angled)[^<>\n:#]{1,500}"
    r"|[^()<>\n:#]{1,500}(?:\([^()\n]{0,80}\)[^()<>\n:#]{0,200}){0,3}))"
    r"(?:#(?:page=(?P<linked_page>\d{1,5})|(?P<line>L\d)[^)\n]{0,20}|[\w%-]{1,200}))?(?(angled)>)\)"
    r"|(?<![^\s(\[`*\"])(?P<name>[^\s()\[\]`*\":]{1,300}\.pdf)"
    r"[`*\"]{0,2},? \(?(?:pp?\.|pages?) ?(?P<page>\d{1,5})"
    rf"|(?<![^\s(`*\"])(?P<bare>{COLLECTIONS}/[^\s()`*\"]{{1,500}}\.\w{{2,4}})\b(?!\]|,? \(?(?:pp?\.|page))"
)


class Citation(NamedTuple):
    path: str
    page: int  # or 0

    def __str__(self) -> str:
        return f"{self.path}, page {self.page}" if self.page else self.path


def shown(places: Iterable[tuple[str, int]]) -> dict[str, Any]:
    """The facts of a result that shows these files, each at a page or at 0."""
    pages = defaultdict(list)
    for path, page in places:
        pages[_plain(path)].append(page)
    return {SHOWN: dict(pages)} if pages else {}


def _plain(path: str) -> str:
    return posixpath.normpath(path.removeprefix(f"{MOUNT_POINT}/"))


def citations_in(text: str) -> list[Citation]:
    """A plain link to a file in the workspace is none: that is how a model hands over what it has made."""
    found = []
    for each in CITATION.finditer(CODE.sub("", text)) if re.search(r"\]\(|\.pdf|/collections/", text) else ():
        path = unquote(each["link"]) if each["link"] else each["name"] or each["bare"]
        page = int(each["linked_page"] or each["page"] or 0)
        if page or each["line"] or is_read_only(path):
            found.append(Citation(_plain(path), page))
    return list(dict.fromkeys(found))


def remark_on(conversation: Conversation, citations: list[Citation]) -> str:
    """Return what to add to the reply, if it cites what was never shown."""
    pages = _pages_shown(conversation)
    vague = Q(answers__tool__in=OPAQUE) | Q(answers__has_key="pdf") | Q(role=Message.Role.STEER)
    others = Message.objects.filter(vague, conversation=conversation.pk).exclude(source_run__kind="pdf")

    def was_shown(cited: Citation) -> bool:
        known = [each for path, each in pages.items() if _may_mean(cited.path, path)]
        if any(not cited.page or cited.page in each for each in known):
            return True
        named = Q(text__contains=posixpath.basename(cited.path)) | Q(answers__has_key="pdf")
        return others.filter(named).exists() or _was_in_a_command(conversation, cited.path)

    unchecked = [each for each in citations[:50] if not was_shown(each)]
    return f"\n\n{UNCHECKED}" + "".join(f"\n- `{each}`" for each in unchecked) if unchecked else ""


def _may_mean(cited: str, path: str) -> bool:
    """Prose may name a file without its folders, and only the last word of such a name is seen."""
    return path == cited or (not cited.startswith("/") and path.endswith((f"/{cited}", f" {cited}")))


def _pages_shown(conversation: Conversation) -> dict[str, set[int]]:
    pages = defaultdict(set)
    results = Message.objects.filter(conversation=conversation.pk, answers__has_key=SHOWN)
    for facts in results.values_list("answers", flat=True):
        for path, numbers in (facts or {})[SHOWN].items():
            pages[path].update(numbers)
    readers = conversation.runs().filter(kind="pdf", status="succeeded")
    for input, result in readers.values_list("input", "result"):
        pages[_plain(input["path"])].update((result or {})["pages_consulted"])
    return pages


def _was_in_a_command(conversation: Conversation, path: str) -> bool:
    commands = conversation.runs().filter(kind="shell", status="succeeded")
    return commands.filter(input__command__icontains=posixpath.basename(path)).exists()
