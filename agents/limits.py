from pydantic import Field

from jobs.schemas import Schema


class Limits(Schema):
    steps: int = Field(default=50, ge=1, le=10_000, strict=True, description="Model replies in one run.")
    model_call_seconds: float = Field(default=180, gt=0, le=86_400, strict=True)
