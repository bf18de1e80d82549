"""A run with its sub-agents and commands, and theirs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

from django.db.models import QuerySet

from jobs.models import Run
from jobs.runs.tree import descendants

MOST = 300  # descendants that are read for one page


@dataclass(frozen=True)
class Tree:
    rows: list[tuple[int, Run]]  # each with its depth, parents first
    is_cut: bool

    @property
    def root(self) -> Run:
        return self.rows[0][1]

    @property
    def is_live(self) -> bool:
        return any(not run.ended for _, run in self.rows)

    @property
    def tokens(self) -> int:
        return sum(run.input_tokens + run.output_tokens for _, run in self.rows)

    @property
    def cost(self) -> Decimal | None:
        costs = [run.cost for _, run in self.rows if run.cost is not None]
        return sum(costs, Decimal(0)) if costs else None

    @property
    def may_cost_more(self) -> bool:
        return self.is_cut or any(run.input_tokens and run.cost is None for _, run in self.rows)


def trees_of(roots: Iterable[Run], visible: QuerySet[Run]) -> list[Tree]:
    """Load the descendants of these runs, with one query for each level."""
    roots, rows = list(roots), visible.defer("result", "context").order_by("created_at")
    below = descendants([root.pk for root in roots], rows, most=MOST)
    children: defaultdict[UUID | None, list[Run]] = defaultdict(list)
    for run in below:
        children[run.parent_id].append(run)

    def walk(run: Run, depth: int) -> Iterator[tuple[int, Run]]:
        yield depth, run
        for child in children[run.pk]:
            yield from walk(child, depth + 1)

    return [Tree(list(walk(root, 0)), is_cut=len(below) == MOST) for root in roots]
