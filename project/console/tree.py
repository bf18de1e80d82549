"""A run with its sub-agents and commands, and theirs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

from django.db.models import QuerySet

from jobs.models import Run

MOST = 200


@dataclass(frozen=True)
class Tree:
    rows: list[tuple[int, Run]]  # each with its depth, parents first

    @classmethod
    def under(cls, root: Run, visible: QuerySet[Run]) -> "Tree":
        children: defaultdict[UUID | None, list[Run]] = defaultdict(list)
        level, room = [root], MOST - 1
        while level and room:
            level = list(
                visible.filter(parent__in=level).defer("result", "context").order_by("created_at")[:room]
            )
            room -= len(level)
            for run in level:
                children[run.parent_id].append(run)

        def walk(run: Run, depth: int) -> Iterator[tuple[int, Run]]:
            yield depth, run
            for child in children[run.pk]:
                yield from walk(child, depth + 1)

        return cls(list(walk(root, 0)))

    @property
    def is_cut(self) -> bool:
        return len(self.rows) == MOST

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
    def lacks_prices(self) -> bool:
        return any(run.input_tokens and run.cost is None for _, run in self.rows)
