"""What the tools return. Each takes its own fields from the API's answer."""

from typing import Any

from pydantic import BaseModel, Field

from jobs.runs.receipts import Receipt


class Untrusted(BaseModel):
    untrusted: str | None = Field(description="A warning, if a stranger could have written what follows.")


class Agent(BaseModel):
    name: str
    instructions: str = Field(default="", description="Their start and end.")


class SubAgent(BaseModel):
    kind: str
    description: str
    input_schema: dict[str, Any]


class Crew(BaseModel):
    agents: list[Agent]
    subagents: list[SubAgent]


class RunSummary(BaseModel):
    id: str
    kind: str
    status: str = Field(description="queued, running, waiting; then succeeded, failed, aborted or skipped.")
    task: str | None
    created_at: str
    finished_at: str | None


class Runs(BaseModel):
    runs: list[RunSummary]
    cursor: str | None = Field(description="For the next page.")


class Question(BaseModel):
    kind: str = Field(description="question, approval or proposal.")
    text: str
    url: str = Field(description="Where a person answers it. Give them this link.")


class RunDetails(RunSummary, Untrusted):
    activity: str
    result: Any
    error: dict[str, Any] | None
    waiting_for_a_person: list[Question]
    receipt: Receipt = Field(description="What it really did, by its record and not by its own word.")
    usage: dict[str, float | None]
    url: str = Field(description="Its page in the console.")


class Task(BaseModel):
    name: str
    kind: str
    cron: str | None
    at: str | None
    timezone: str
    enabled: bool
    paused: bool
    next_run_at: str | None
    last_run_at: str | None


class Tasks(BaseModel):
    tasks: list[Task]
    cursor: str | None = Field(description="For the next page.")


class File(BaseModel):
    path: str
    size: int
    modified_at: str


class Files(Untrusted):
    files: list[File]
    cursor: str | None = Field(description="For the next page.")


class FileContent(Untrusted):
    size: int = Field(description="In bytes.")
    text: str | None = Field(description="Null if the file is not text.")
    next_offset: int | None = Field(description="Where to read on, if there is more.")
    url: str = Field(description="Where to download it, with the same token.")
