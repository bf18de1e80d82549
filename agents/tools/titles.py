"""A title for every call that a person is asked about, whether or not its tool gives one."""

import json
import re
from dataclasses import replace
from typing import Any

from django.utils.text import Truncator, camel_case_to_spaces, capfirst

from agents.catalog import service_reference
from agents.models import Question
from agents.tools.previews import Preview

TITLE_LENGTH = 120
NAMING = ("title", "subject", "name", "path", "url", "to", "id")  # arguments that tell calls apart
# Built-in tools that have no preview, and whose names are no plain words.
DEEDS = {"web_fetch": "Read the page", "browser_open": "Open the page", "browser_type": "Type in the page"}


def titled(preview: Preview, reference: str, arguments: dict[str, Any]) -> Preview:
    """Return the preview with a title of one short line. Its `text` stays the same."""
    first_line = preview.body.strip().partition("\n")[0].rstrip(":.")
    is_prose = first_line and not (_is_bare_call(preview, reference) or reference.startswith("http__"))
    title = preview.title or (first_line if is_prose else _in_words(reference, arguments))
    line = Truncator(" ".join(title[: 4 * TITLE_LENGTH].split())).chars(TITLE_LENGTH)
    return replace(preview, title=Preview(line).visible().title)


def shown(question: Question) -> Preview:
    """What to show of an approval or a proposal. Release 0.2 stored only its text."""
    if question.kind == Question.Kind.QUESTION:
        return Preview("A question", question.text)
    arguments = question.final_arguments
    stored = Preview(**question.preview) if question.preview else _from_text(question)
    preview = titled(stored, question.tool, arguments)
    if not _is_bare_call(preview, question.tool):
        return preview
    fields = [
        (name, value if isinstance(value, str) and value else json.dumps(value, indent=2, ensure_ascii=False))
        for name, value in arguments.items()
    ]
    return replace(preview, body="", fields=fields).visible()


def _from_text(question: Question) -> Preview:
    if question.effect in ("read", "local"):  # which is asked about only with a warning
        warning, _, body = question.text.partition("\n\n")
        return Preview("", body, warnings=[warning])
    return Preview("", question.text, "request" if question.tool.startswith("http__") else "text")


def _is_bare_call(preview: Preview, reference: str) -> bool:
    """A tool with no preview of its own is described by its name and its arguments as JSON."""
    return not (preview.fields or preview.rows) and preview.body.startswith(f"{reference} {{")


def _in_words(reference: str, arguments: dict[str, Any]) -> str:
    if found := service_reference(reference):
        place, name = found.service, found.verb.tool.name
    else:
        place, _, name = reference.partition("/") if "/" in reference else ("", "", reference)
    deed = DEEDS.get(reference) or capfirst(re.sub(r"[\W_]+", " ", camel_case_to_spaces(name)).strip())
    things = (arguments[each] for each in NAMING if isinstance(arguments.get(each), str | int))
    return ": ".join(filter(None, [f"{deed} in {place}" if place else deed, str(next(things, ""))]))
