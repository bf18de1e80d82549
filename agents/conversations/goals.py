"""A run's goal: what must be true before it may succeed."""

from typing import Annotated, Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from pydantic import Field

from agents.models import Assignment
from agents.models.agent import effect_of, unknown_tool
from jobs.models import Run
from jobs.processes.shell import require_right
from jobs.schemas import Schema, Text

GoalText = Annotated[Text, Field(max_length=2000)]
Check = Annotated[Text | None, Field(description="A shell command that exits with 0 once the goal is met.")]


class ToolCheck(Schema):
    """A call to a tool that reads. The goal is met if it succeeds, and its result holds `contains`."""

    tool: Text
    arguments: dict[str, Any] = Field(default_factory=dict)
    contains: str = ""


class Goal(Schema):
    text: GoalText
    check: Text | ToolCheck | None = Field(
        default=None, description='A shell command, or {"tool": …, "arguments": …, "contains": …}.'
    )
    rounds: int = Field(default=3, ge=1, le=20)

    def require_right(self, principal: User) -> None:
        if isinstance(self.check, str):
            require_right(principal)
        elif self.check and (problem := unknown_tool(self.check.tool, principal)):
            raise ValidationError({"goal": problem})
        elif self.check and effect_of(self.check.tool) not in ("read", None):
            raise ValidationError(
                {"goal": f"A check may only read. To require {self.check.tool}, use expect."}
            )


def set_for(run: Run, goal: Goal) -> None:
    Assignment.objects.filter(run=run).update(goal=goal.model_dump())


def goal_of(run: Run) -> Goal | None:
    return goal_from(run, Assignment.objects.filter(run=run).values_list("goal", flat=True).first())


def goal_from(run: Run, set_since: dict[str, Any] | None) -> Goal | None:
    stored = set_since or run.input.get("goal")
    return Goal(**stored) if stored else None
