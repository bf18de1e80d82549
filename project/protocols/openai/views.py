"""`/v1/models` and `/v1/chat/completions`."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from typing import Any

import pydantic
from django.db import transaction
from django.http import HttpResponseBase, JsonResponse
from rest_framework.request import Request

from agents.models import Agent
from jobs.db.guard import retry_if_busy
from project.api.auth.authentication import BearerAuthentication
from project.api.files import AcceptAnything
from project.api.support import problems
from project.api.support.client import ApiError
from project.api.views import View
from project.protocols.caller import Caller, Json
from project.protocols.openai import chats, responses
from project.protocols.openai.answers import Answer, ChatAnswer
from project.protocols.openai.bodies import CompletionParser
from project.protocols.openai.errors import NoAnswer
from project.protocols.openai.requests import Completion
from project.protocols.openai.side_requests import SideAnswer

RETRY_COUNT = "X-Stainless-Retry-Count"  # by which OpenAI's SDKs mark their own retries
RETRIED = (
    "The client has repeated a request that had already begun, as run {run}, probably after a timeout. "
    "It is not run twice. For long work, stream the answer or raise the client's timeout."
)
REPEATED = (
    "The same request has just ended with no answer, as run {run}, after it had called tools. {cause}"
    "So that nothing is done twice, it is not run again for {minutes} minutes, unless you change it."
)


class OpenAIView(View):
    authentication_classes = [BearerAuthentication]
    content_negotiation_class = AcceptAnything
    subject_actions = ("get", "post")

    def get_exception_handler(self) -> Any:
        return _in_openais_shape


class ModelsView(OpenAIView):
    def get(self, request: Request, name: str = "") -> JsonResponse:
        models = {agent["name"]: _as_model(agent) for agent in Caller(request).agents()}
        if name and name not in models:
            raise _no_such_model(name)
        return JsonResponse(models[name] if name else {"object": "list", "data": list(models.values())})


class CompletionsView(OpenAIView):
    parser_classes = [CompletionParser]

    def post(self, request: Request) -> HttpResponseBase:
        caller, asked = Caller(request), _parse(request.data)
        _require_model(caller, asked.model)
        # Anyone can word a message as one, and a subject must not get the model without its instructions.
        if asked.is_side_request and not caller.subjects_token:
            begin = partial(_begin, partial(SideAnswer, caller, asked))
        else:
            _refuse_repeat(caller, asked, is_marked=request.headers.get(RETRY_COUNT, "0") != "0")
            pictures = chats.prepare(caller, asked)
            begin = partial(_begin, lambda: ChatAnswer(caller, asked, *chats.send(caller, asked, pictures)))
        begin = partial(retry_if_busy, begin)
        return responses.Chunks(begin()) if asked.stream else responses.completion(request, begin)


def _refuse_repeat(caller: Caller, asked: Completion, is_marked: bool) -> None:
    """LangChain and others retry with no mark, but not a stream that has begun: a person repeats that."""
    if is_marked and (twin := chats.unanswered_twin(caller, asked)):
        raise NoAnswer(424, "repeated", RETRIED.format(run=twin.pk))
    if not asked.stream and (twin := chats.unfinished_twin(caller, asked)):
        cause = f"{twin.error['message'].rstrip('.')}. " if twin.error else ""
        message = REPEATED.format(run=twin.pk, cause=cause, minutes=chats.RETRY_SECONDS // 60)
        raise NoAnswer(400, "repeated", message)  # the one status at which all of them stop


def _begin(make: Callable[[], Answer]) -> Answer:
    """One transaction, so that a refused request leaves no chat behind."""
    with ExitStack() as unless_committed:
        with transaction.atomic():
            answer = make()
            unless_committed.callback(answer.watch.close)
        unless_committed.pop_all()
    return answer


def _parse(body: object) -> Completion:
    try:
        return Completion.model_validate(body)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
    param = ".".join(map(str, fault["loc"]))
    raise NoAnswer(400, None, f"{param}: {fault['msg'].removeprefix('Value error, ')}", param)


def _require_model(caller: Caller, name: str) -> None:
    token = caller.subjects_token
    if (token and name not in token.agents) or not Agent.objects.named(name, caller.user):
        raise _no_such_model(name)


def _no_such_model(name: str) -> NoAnswer:
    return NoAnswer(404, "model_not_found", f"No agent is named {name!r}. /v1/models lists them.", "model")


def _as_model(agent: Json) -> Json:
    created = int(datetime.fromisoformat(agent["created_at"]).timestamp())
    return {"id": agent["name"], "object": "model", "created": created, "owned_by": "nightcrew"}


def _in_openais_shape(error: Exception, context: object) -> JsonResponse | None:
    headers = {}
    if isinstance(error, ApiError):
        error = NoAnswer(error.status, None, str(error))
    elif problem := problems.handle(error, context) or problems.unavailable(error):
        headers = {name: problem[name] for name in ("Retry-After", "WWW-Authenticate") if name in problem}
        error = NoAnswer(problem.status_code, None, json.loads(problem.content)["detail"])
    if not isinstance(error, NoAnswer):
        return None
    # Only these pass with time. If the work has begun all the same, the repeat is refused as its twin.
    if error.status != 429 and "Retry-After" not in headers:
        headers["X-Should-Retry"] = "false"
    return JsonResponse(error.body, status=error.status, headers=headers)
