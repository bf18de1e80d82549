"""The recipes that come with Nightcrew."""

from functools import cache
from importlib.resources import files

from project.recipes.format import Recipe, read

# The commonest jobs first.
NAMES = (
    *("news-digest", "mail-triage", "enrich-sheet", "fix-tests", "triage-issues", "morning-brief"),
    *("extract-invoices", "watch-page", "answer-from-documents", "database-report", "qualify-leads"),
    "draft-posts",
)


def shipped() -> list[Recipe]:
    return list(map(_load, NAMES))


def named(name: str) -> Recipe | None:
    return _load(name) if name in NAMES else None


@cache
def _load(name: str) -> Recipe:
    return read((files(__package__) / "shipped" / f"{name}.yaml").read_text("utf-8"), name)
