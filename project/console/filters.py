from django import template

from agents.proposals.outcomes import outcome_of
from agents.tools.asides import for_people, text_for_people
from agents.tools.titles import shown
from jobs.runs.receipts import Receipt
from project.amounts import dollars
from project.console import previews, results, routes, text

register = template.Library()

for _function in (
    text.markdown,
    for_people,
    text_for_people,
    shown,
    outcome_of,
    text.version_of,
    previews.files_in,
    results.pieces_of,
    routes.address_of,
    text.as_text,
    text.badge,
    dollars,
    text.gist,
    text.time_taken,
    text.when,
):
    register.filter(_function)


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
