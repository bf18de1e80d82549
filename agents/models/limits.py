"""The limits that an agent sets on each of its runs."""

from django.core.exceptions import ValidationError
from pydantic import Field

from jobs.schemas import Schema


class Limits(Schema):
    steps: int = Field(default=50, ge=1, le=10_000, strict=True, description="Model replies in one run.")
    tokens: int | None = Field(default=5_000_000, ge=1, le=10**15, strict=True, description="In and out.")
    cost: float | None = Field(default=None, gt=0, le=1_000_000, strict=True, description="US dollars.")
    seconds: float | None = Field(
        default=None, gt=0, le=10**9, strict=True, description="In model calls and tools."
    )
    model_call_seconds: float = Field(default=3600, gt=0, le=86_400, strict=True, description="One reply.")
    model_silence_seconds: float = Field(
        default=300, gt=0, le=86_400, strict=True, description="With nothing from the model's server."
    )
    outage_seconds: float = Field(
        default=1800, ge=0, le=86_400, strict=True, description="An unattended run's wait for its provider."
    )

    def for_subagent(self) -> "Limits":
        """A sub-agent has its sender's patience with models, and draws on its sender's budget besides."""
        return Limits(
            **self.model_dump(include={"model_call_seconds", "model_silence_seconds", "outage_seconds"})
        )

    def overridden_by(self, asked: "Limits") -> "Limits":
        """A run may lower what its agent sets, and choose freely what the agent leaves to the default."""
        if not asked.model_fields_set:
            return self
        changes = asked.model_dump(exclude_unset=True)
        for name, most in self.model_dump(exclude_unset=True).items():
            if most is not None and name in changes and (changes[name] is None or changes[name] > most):
                raise ValidationError({"input": f"limits.{name}: The agent allows at most {most}."})
        return self.model_copy(update=changes)
