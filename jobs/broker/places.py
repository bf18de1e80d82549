"""Fair shares of workers' slots, and of the places for commands and deliveries.

A run that would exceed its user's share stays queued, and its activity says why. Places are counted from the
runs' rows, so nothing needs releasing when a worker dies.
"""

from collections import Counter
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet, Value

from jobs.db.statements import prepared
from jobs.models import Run, Worker
from jobs.models.worker import Capacity

# Each name ends the sentence "Waiting for a place among ...".
SLOTS, BACKGROUND_SLOTS = "the workers' slots", "the workers' background slots"
COMMANDS, DELIVERIES = "commands", "deliveries"

PLACES_A_DESTINATION = 16


class Owner(NamedTuple):
    """The holder of a share. A user's chat turns have a separate share, so a backlog cannot block them."""

    principal_id: int
    attended: bool


def within_share(held: int, free: int) -> bool:
    """Whether someone who holds this many places may take one more.

    A lone user stops at three quarters. A second gets three quarters of the rest, and as places are
    given back the two even out, with some still free for a third.
    """
    return held < 3 * free


def deliveries_to(destination: str) -> str:
    return f"{DELIVERIES} to {destination}"


def waiting_for(pool: str) -> str:
    return f"Waiting for a place among {pool}"


@prepared
def _capacities() -> QuerySet[Capacity]:
    return Capacity.objects.filter(worker__in=Worker.alive())


@prepared
def _counts() -> QuerySet[Run, Any]:
    """The runs that hold places, by owner and pool. Those that are held back count as 0."""
    running = Q(status=Run.Status.RUNNING, worker__in=_capacities.build().values("pk"))
    holders = Run.objects.filter(running | Q(published_at__isnull=False))
    held_back = Run.objects.filter(held_back_at__isnull=False, published_at=None)
    group = "principal", "attended", "pool"
    counts = holders.values_list(*group).annotate(count=Count("*"))
    return counts.union(held_back.values_list(*group).annotate(count=Value(0)).distinct(), all=True)


class Places:
    """A count, at one moment, of the places of all live workers, and of who holds them."""

    def __init__(self) -> None:
        workers = _capacities().run()
        self.fewest_slots = min((each.background_slots for each in workers), default=0)
        background = sum(each.background_slots for each in workers)
        self.sizes = {
            SLOTS: sum(each.slots for each in workers),
            BACKGROUND_SLOTS: background,
            COMMANDS: sum(each.commands for each in workers),
            DELIVERIES: (background + 1) // 2,
        }
        self.taken: Counter[str] = Counter()
        self.held: Counter[tuple[Owner, str]] = Counter()
        self.held_back: list[tuple[Owner, str]] = []  # and what they need
        for principal_id, attended, pool, count in _counts().run():
            if count:
                self.take(Owner(principal_id, attended), pool, count)
            else:
                self.held_back.append((Owner(principal_id, attended), pool))

    def take(self, owner: Owner, pool: str, count: int = 1) -> None:
        for each in _pools(owner, pool):
            self.taken[each] += count
            self.held[owner, each] += count

    def lacking(self, owner: Owner, pool: str = "") -> str | None:
        """Return the first pool that has no place for another such run of this owner's, or None."""
        if not self.sizes[SLOTS]:  # no worker is alive, and that is all that the run waits for
            return None
        return next((each for each in _pools(owner, pool) if not self._has_room(owner, each)), None)

    def _has_room(self, owner: Owner, pool: str) -> bool:
        held, free = self.held[owner, pool], self.sizes.get(pool, PLACES_A_DESTINATION) - self.taken[pool]
        return within_share(held, free) and (free > 1 or not held)  # the last place is for a newcomer


def _pools(owner: Owner, pool: str) -> list[str]:
    """Return the pools that a run needs a place in. A delivery needs its destination's and DELIVERIES."""
    pools = [SLOTS] if owner.attended else [BACKGROUND_SLOTS, SLOTS]
    if pool.startswith(deliveries_to("")):
        pools.append(DELIVERIES)
    return [*pools, pool] if pool else pools
