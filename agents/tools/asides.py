"""What Nightcrew says only to a model, such as how to go on, and the same texts without it for people."""

import re
from collections.abc import Mapping
from typing import Any

from agents.models.message import ASIDE, FROM_THE_SYSTEM, SYSTEM, Message
from agents.tools.registry import Output
from agents.tools.results import AS_DATA, WARNING, unquoted

# What tells a model whose words it is reading.
MARKERS = re.compile(
    "|".join(
        [
            re.escape(FROM_THE_SYSTEM) + " ?",
            re.escape(WARNING) + r"\\n<untrusted>\\n|\\n</untrusted>",  # within JSON
            " ?" + re.escape(AS_DATA),
        ]
    )
)

# Notices that are all instructions and data for the model, by their source.
SUMMED_UP = {f"{SYSTEM}proposals": "The agent was told what became of its proposals."}


def with_aside(text: str, aside: str, facts: Mapping[str, Any] = {}, then: str = "") -> Output:
    """A result that the model reads whole, and people without the aside."""
    return Output(f"{text} {aside}{then}", {**facts, ASIDE: aside})


def for_people(text: str, aside: str = "") -> str:
    """Never give a model what this returns: a stranger's text is no longer marked in it."""
    if aside:
        before, _, after = text.partition(aside)
        text = before.rstrip() + after
    return MARKERS.sub("", unquoted(text))


def text_for_people(message: Message) -> str:
    return SUMMED_UP.get(message.source) or for_people(message.text, message.aside)
