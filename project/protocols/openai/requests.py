"""A Chat Completions request. What would change the answer's shape is refused, and the rest is ignored."""

from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator, model_validator

from project.protocols.openai.applications import is_side_prompt, split_paste

MAX_MESSAGES = 2000
SYSTEM_ROLES = ("system", "developer")
OWN_TOOLS = "An agent calls its own tools, and never a client's."
# For a parameter, the values that ask for nothing special, and why no other will do.
ONLY: dict[str, tuple[list[object], str]] = {
    "n": ([1], "An agent gives one answer. Send a request for each."),
    "tool_choice": (["auto", "none"], OWN_TOOLS),
    "function_call": (["auto", "none"], OWN_TOOLS),
    "response_format": ([{"type": "text"}], "For JSON, start a run with an output_schema by the REST API."),
    "modalities": ([["text"]], "An agent answers in text."),
    "logprobs": ([False], "An agent has no log probabilities."),
}


class Said(BaseModel):
    """One of the request's messages."""

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    whole: str  # its text as it was sent
    text: str  # without what an application has pasted into a user's
    pasted: str
    images: list[str]  # data: URLs
    faults: list[str]  # why its other parts cannot be taken
    calls: Any = None

    @model_validator(mode="before")
    @classmethod
    def _from_wire(cls, message: Any) -> Any:
        if not isinstance(message, dict):
            raise ValueError("A message is an object, with a role and content.")
        content = message.get("content") or message.get("refusal") or ""
        parts = [_read(each) for each in content] if isinstance(content, list) else [("text", content)]
        if not all(isinstance(value, str) for _, value in parts):
            raise ValueError("Give content as a text, or as a list of text and image_url parts.")
        texts = [value for kind, value in parts if kind == "text"]
        split = [split_paste(each) if message.get("role") == "user" else (each, "") for each in texts]
        # Open WebUI pastes the same passages into each text part, and into one of them a list of files too.
        pastes = list(dict.fromkeys(pasted for _, pasted in split if pasted))
        if pastes[1:] and pastes[0].startswith(pastes[-1]):
            pastes.pop()
        return {
            "role": message.get("role"),
            "whole": "\n\n".join(texts),
            "text": "\n\n".join(words for words, pasted in split if words or not pasted),
            "pasted": "\n\n".join(pastes),
            "images": [value for kind, value in parts if kind == "image"],
            "faults": [value for kind, value in parts if kind == "fault"],
            "calls": message.get("tool_calls") or message.get("function_call"),
        }


def _read(part: Any) -> tuple[str, Any]:
    match part:
        case {"type": "text", "text": text} | {"type": "refusal", "refusal": text}:
            return "text", text
        case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
            if not url.startswith("data:"):
                return "fault", "Give an image as a data: URL. An address is not fetched."
            return "image", url
    return "fault", "Only text and image_url parts are taken, each with its field of that name."


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class Completion(BaseModel):
    model: str
    messages: list[Said] = Field(max_length=MAX_MESSAGES)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: str | None = None
    n: Any = None
    tool_choice: Any = None
    function_call: Any = None
    response_format: Any = None
    modalities: Any = None
    logprobs: Any = None

    @field_validator(*ONLY)
    @classmethod
    def _refuse_special(cls, value: Any, info: Any) -> Any:
        ordinary, reason = ONLY[info.field_name]
        if value is not None and value not in ordinary:
            raise ValueError(reason)
        return value

    @field_validator("messages")
    @classmethod
    def _require_request(cls, messages: list[Said]) -> list[Said]:
        last = next((each for each in reversed(messages) if each.role not in SYSTEM_ROLES), None)
        # A part of the history is left out instead, or its client could never go on with that chat.
        for each in messages:
            if each.faults and (each is last or each.role in SYSTEM_ROLES):
                raise ValueError(each.faults[0])
        if not (last and last.role == "user" and (last.whole.strip() or last.images)):
            raise ValueError("The last message must be the user's, and not be empty.")
        return messages

    @property
    def is_side_request(self) -> bool:
        request, *more = self.dialogue
        return not (more or request.images) and (is_side_prompt(request.whole) or is_side_prompt(self.system))

    @property
    def system(self) -> str:
        return "\n\n".join(each.text for each in self.messages if each.role in SYSTEM_ROLES).strip()

    @property
    def dialogue(self) -> list[Said]:
        """The other messages. The last is the request, and those before it are the history."""
        return [each for each in self.messages if each.role not in SYSTEM_ROLES]
