"""A script's `ask`: one model call with no tools, so a stranger's text can choose a label but not a step."""

import json
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from pydantic import AfterValidator, Field

from agents.catalog import ToolError
from agents.llm.client import NoAnswer, Overflow
from agents.llm.types import Request
from agents.models import Message
from agents.runtime import output
from agents.runtime.turn import Turn
from agents.schemas import check_schema
from agents.scripts.interpreter import Raise, ScriptError
from agents.tools.calls import ERROR, OpenCall, failure
from agents.tools.registry import Output
from agents.tools.results import quoted
from jobs.schemas import Schema, Text, parse, reason_of

ASKED = "asked"  # a fact of its result, which is no tool's
INSTRUCTIONS = "A program reads your reply. Give only the answer."
IN_JSON = " Reply with JSON that fits this schema: {}"


class Ask(Schema):
    prompt: Text
    data: Any = None
    schema_: Annotated[dict[str, Any], AfterValidator(check_schema)] | None = Field(None, alias="schema")


PARAMETERS = ("prompt", "data", "schema")


async def answer(turn: Turn, pending: OpenCall, count: int) -> None:
    """Store the call's result together with its bill, so that no successor pays for it again."""
    if count > turn.setup.limits.steps:
        raise ScriptError(f"Each ask is a step, and the run may take {turn.setup.limits.steps}.")
    store = turn.store
    await store.write(turn.run.show_activity, "Asking the model")
    try:
        asked = parse(Ask, json.loads(pending.call["arguments"]), "ask")
        call = await turn.client.ask(_request(asked), "ask")
    except (ValidationError, Overflow, NoAnswer) as error:
        result = pending.result(failure(ToolError(reason_of(error))), ok=False)
    else:
        try:
            result = pending.result(Output(await _as_json(call.reply.text, asked.schema_)), ok=True)
        except output.InvalidOutput as invalid:
            result = pending.result(
                failure(ToolError(f"The reply does not fit the schema: {invalid}")), False
            )
        finally:
            store.step.changes = call.bill()
    result.answers = (result.answers or {}) | {ASKED: True}
    store.step.messages.append(turn.history.append(result))
    await store.flush()


def _request(asked: Ask) -> Request:
    data = asked.data if isinstance(asked.data, str) else json.dumps(asked.data, ensure_ascii=False)
    text = asked.prompt if asked.data is None else f"{asked.prompt}\n\n{quoted(data)}"
    schema = asked.schema_
    return Request(
        INSTRUCTIONS + (IN_JSON.format(json.dumps(schema)) if schema else ""),
        [Message(role=Message.Role.USER, text=text)],
        output_schema=schema if schema and schema.get("type") == "object" else None,  # all that servers take
    )


async def _as_json(reply: str, schema: dict[str, Any] | None) -> str:
    as_text = json.dumps(reply.strip(), ensure_ascii=False)
    if not schema:
        return as_text
    try:
        output.json_in(reply)
    except output.InvalidOutput:
        reply = as_text  # a label without its quotes
    return json.dumps(await output.read(reply, schema), ensure_ascii=False)


def value_of(result: Message) -> object:
    if result.answers and result.answers["ok"]:
        return json.loads(result.text)
    return Raise("RuntimeError", result.text.removeprefix(ERROR))
