"""The limit on the links that a run opens on one stranger's site, once it holds private text.

A page with a link for each letter would otherwise have any secret spelt out to it.
"""

from collections import Counter
from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import F

from agents.conversations.privacy import has_private_messages
from agents.models import Visits
from agents.tools.grants import line_of
from jobs.models import Run
from jobs.registry import JOBS
from jobs.text.addresses import Address, addresses_in, parse

MOST = 6

Count = tuple[UUID, str]  # the run that it is kept for, and the site


def counts_for(run: Run, links: Sequence[str]) -> list[Count]:
    """Return the counts that opening these links would raise. There are none if it holds nothing private."""
    line = line_of(run)
    # A map's row, or a prompt that a plugin's job has made, is private to that child alone.
    child = next((each for each in line if _has_own_secret(each)), None)
    holder = line[-1] if has_private_messages(line) else child
    if holder is None:
        return []
    uploaded = child.context["row"] if child and child.context.get("item", {}).get("is_upload") else None
    row = set(filter(None, map(parse, addresses_in(uploaded, bare=True))))
    return [
        ((child if child and _is_errand(each, row) else holder).pk, each.site[:255])
        for each in filter(None, map(parse, links))
    ]


def _has_own_secret(run: Run) -> bool:
    if "item" in run.context or not run.parent:
        return "row" in run.context
    return not (run.parent.kind in JOBS and JOBS[run.parent.kind].spends)


def _is_errand(link: Address, row: set[Address]) -> bool:
    """Whether it is one of the few addresses in the child's own uploaded row. All rows may name one site."""
    return any(each.covers(link) for each in row) and sum(each.site == link.site for each in row) <= MOST


def take(counts: Sequence[Count]) -> bool:
    """Within a write: raise all of the counts, or none if one would pass the limit."""
    with transaction.atomic():
        # In one order, since runs under other guards may share these rows.
        is_taken = all(_take(*count, times) for count, times in sorted(Counter(counts).items()))
        transaction.set_rollback(not is_taken)
    return is_taken


def remark_on(counts: Sequence[Count]) -> str:
    """So that the model can choose its next links with care."""
    rows = [Visits.objects.filter(run=run, site=site).first() for run, site in dict.fromkeys(counts)]
    left = [f"{MOST - each.count} on {each.site}" for each in rows if each]
    return f"\n[Links and clicks that this run has left without approval: {', '.join(left)}.]"


def _take(run: UUID, site: str, times: int) -> bool:
    Visits.objects.bulk_create([Visits(run_id=run, site=site)], ignore_conflicts=True)
    left = Visits.objects.filter(run=run, site=site, count__lte=MOST - times)
    return bool(left.update(count=F("count") + times))
