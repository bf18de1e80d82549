"""What the JSON fields hold, and other types that a serializer's fields cannot tell."""

from typing import Any

from pydantic import BaseModel, Field

from agents.builtins.planning import Todo
from agents.conversations.goals import Goal
from agents.models.connection import Price
from agents.models.grant import Grant
from agents.models.limits import Limits
from agents.proposals.outcomes import Outcome
from agents.tools.previews import Preview
from jobs.models.precheck import Precheck
from jobs.rights import Effect
from jobs.runs.receipts import Receipt

Object = dict[str, Any]


class Problem(BaseModel):
    """RFC 9457 problem details."""

    type: str
    title: str
    status: int
    detail: str
    errors: dict[str, list[str]] = Field(default_factory=dict, description="In a 400, each field's faults.")


class Mark(BaseModel):
    by: str
    at: str


class RunError(BaseModel):
    code: str
    message: str


class MessageCall(BaseModel):
    id: str
    tool: str
    arguments: str = Field(description="As the model wrote them, which should be JSON.")


class AnsweredCall(BaseModel):
    id: str
    tool: str
    ok: bool


class MessageImage(BaseModel):
    media_type: str
    data: str = Field(description="In base64.")


SHAPES: dict[str, dict[str, Any]] = {
    "AgentSerializer": {"limits": Limits, "grants": list[Grant]},
    "ChannelSerializer": {"secrets": dict[str, str]},
    "ConnectionSerializer": {"allowed_models": list[str], "prices": dict[str, Price]},
    "ConversationSerializer": {
        "agent": str | None,
        "todos": list[Todo],
        "finished_todos": list[list[Todo]],
        "notes": list[str],
        "loaded": Object,
        "metadata": Object,
    },
    "CorrectedSerializer": {"preview": Preview},
    "EventSerializer": {"data": Object},
    "ItemSerializer": {"result": Object | None, "error": RunError | None},
    "McpServerSerializer": {"argv": list[str], "secrets": dict[str, str], "effects": dict[str, Effect]},
    "MessageSerializer": {
        "images": list[MessageImage],
        "files": list[str],
        "calls": list[MessageCall],
        "answers": AnsweredCall | None,
    },
    "NewMessageSerializer": {"goal": Goal | None},
    "NewRunSerializer": {"input": Object, "metadata": Object},
    "QuestionSerializer": {
        "options": list[str],
        "arguments": Object | None,
        "exposed": Mark | None,
        "preview": Preview | None,
        "outcome": Outcome | None,
    },
    "RevisionSerializer": {"value": Object},
    "RunSerializer": {
        "input": Object,
        "result": Object | None,
        "error": RunError | None,
        "receipt": Receipt,
        "metadata": Object,
    },
    "ServiceSerializer": {"secrets": dict[str, str]},
    "SkillSerializer": {"metadata": Object},
    "SuggestedGrantSerializer": {"grant": Grant},
    "TaskSerializer": {"input": Object, "state": Object, "watch": Object | None, "precheck": Precheck | None},
    "WebhookSerializer": {"only": dict[str, list[Any]]},
}
