from django import template

from project.amounts import dollars
from project.console import markup, results, routes, wording

register = template.Library()

for _function in (
    markup.markdown,
    results.pieces_of,
    routes.address_of,
    wording.as_text,
    wording.badge,
    dollars,
    wording.gist,
    wording.time_taken,
    wording.when,
):
    register.filter(_function)


@register.filter
def number(count: int | None) -> str:
    return f"{count or 0:,}"


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ").capitalize()


@register.filter
def entries(fields: dict[str, object]) -> list[tuple[str, object]]:
    """In a template, `.items` would find a field of that name."""
    return list(fields.items())
