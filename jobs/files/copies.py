"""The folders in which Nightcrew keeps its own copies of files, within a workspace."""

import re
from typing import Literal, get_args

Purpose = Literal["items", "maps", "outbox"]  # a watch's files, a map's results, files to send
FOLDER = re.compile(rf"({'|'.join(get_args(Purpose))})/[0-9a-f]{{8,16}}/")


def folder_for(purpose: Purpose, digits: str) -> str:
    """`digits` are 8 to 16 hexadecimal ones, which tell it from a folder that a person has named."""
    return f"{purpose}/{digits}/"


def purpose_of(path: str) -> str | None:
    return found[1] if (found := FOLDER.match(path)) else None
