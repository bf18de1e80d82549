"""Names for files that come from outside."""

import re

LENGTH = 60  # in characters of up to four bytes


def file_name(given: str) -> str:
    """Return a name that is neither a path nor hidden. A long one keeps its end, which has the type."""
    return re.sub(r"[^\w .,()+-]", "_", given)[-LENGTH:].lstrip(". ") or "file"
