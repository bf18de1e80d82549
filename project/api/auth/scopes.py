"""The scope that each route needs. One that is not in ROUTES needs `read` to read, and `manage` to write."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied
from rest_framework import serializers
from rest_framework.permissions import SAFE_METHODS

from agents.models import Conversation, Question
from jobs.models import Run, Task
from project.api.auth import agents_work
from project.api.auth.agents_work import NeedsManage
from project.api.auth.authentication import token_of, user_of
from project.models.tokens import Scope

# Given the view, it returns the scope, or None if any will do. Or it raises NeedsManage, with the reason.
Rule = Callable[[Any], Scope | None]


def require_scope(view: Any) -> None:
    """A run's token, a tool and a command have no scopes: their own rules confine them."""
    request = view.request
    if (token := token_of(request)) is None or set(token.scopes) == set(Scope):
        return
    route = f"{type(view).__name__}.{getattr(view, 'action', None) or request.method.lower()}"
    rule = ROUTES.get(route, Scope.READ if request.method in SAFE_METHODS else Scope.MANAGE)
    try:
        needed, why = rule(view) if callable(rule) else rule, ""
    except NeedsManage as reason:
        needed, why = Scope.MANAGE, f" {reason}"
    if needed and needed not in token.scopes:
        raise PermissionDenied(
            f"This needs the scope {needed}, and the token has {', '.join(token.scopes)}.{why}"
        )


def _start_run(view: Any) -> Scope:
    asked, user = view.request.data, user_of(view.request)
    if asked.get("conversation") is not None:
        chats = Conversation.objects.visible_to(user)
        if steered := chats.filter(pk=serializers.UUIDField().run_validation(asked["conversation"])).first():
            agents_work.check_conversation(steered)
            user = steered.owner
    input, token = asked.get("input"), token_of(view.request)
    if token and token.subject and isinstance(input, dict):
        input = {"agent": token.agents[0]} | input
    agents_work.check_new_job(asked.get("kind"), input, user)
    return Scope.RUN


def _work_on_it(view: Any) -> Scope:
    """For a route that starts, steers or feeds the work of the run, task or conversation in its path."""
    match thing := view.get_object():
        case Run():
            agents_work.check_run(thing)
        case Task():
            agents_work.check_task(thing)
        case _:
            agents_work.check_conversation(thing)
    return Scope.RUN


def _retry(view: Any) -> Scope:
    return Scope.APPROVE if view.get_object().kind == "action" else _work_on_it(view)


def _upload(view: Any) -> Scope:
    if set(view.request.query_params.getlist("trusted")) - {"false"}:
        raise NeedsManage("A trusted upload exposes nothing.")
    return _work_on_it(view)


def _save_task(view: Any) -> Scope:
    task = view.get_object() if view.detail else Task(owner=view.owner)
    changes = _changes(view, task)
    if not (view.detail and changes in ({"paused": True}, {"enabled": False})):  # anything may be stopped
        agents_work.check_task_change(task, changes)
    return Scope.RUN


def _run_task(view: Any) -> Scope:
    agents_work.check_task_start(view.get_object(), view.request.data.get("input", {}))
    return Scope.RUN


def _change_conversation(view: Any) -> Scope:
    agents_work.check_only(_changes(view, view.get_object()), "title", "metadata", "unread")
    return Scope.RUN


def _say(view: Any) -> Scope:
    agents_work.check_new_goal(view.request.data.get("goal"))
    return _work_on_it(view)


def _answer(view: Any) -> Scope:
    """To answer a plain question is to talk to an agent, so either scope will do for that."""
    question, token = view.get_object(), token_of(view.request)
    if question.kind != Question.Kind.QUESTION or (token and Scope.APPROVE in token.scopes):
        return Scope.APPROVE
    agents_work.check_run(question.run)
    return Scope.RUN


def _make_token(view: Any) -> Scope | None:
    """The new token has no scope that its maker lacks."""
    return None if view.owner == user_of(view.request) else Scope.MANAGE


def _revoke_token(view: Any) -> Scope | None:
    return None if token_of(view.request) in view.get_object().chain() else Scope.MANAGE


def _changes(view: Any, instance: Task | Conversation) -> dict[str, Any]:
    """The fields that the request would set, validated, without those that it only repeats."""
    is_new, given = instance._state.adding, view.request.data
    serializer = view.get_serializer(None if is_new else instance, data=given, partial=not is_new)
    serializer.is_valid(raise_exception=True)
    shown = {} if is_new else view.get_serializer(instance).data
    asked = {
        name: serializer.validated_data[field.source]
        for name, field in serializer.fields.items()
        if field.source in serializer.validated_data and name in given
    }
    if is_new:
        return {name: value for name, value in asked.items() if value not in (None, [])}
    # A mark may be set between this check and the change, so clearing one always counts.
    return {name: value for name, value in asked.items() if name == "exposed" or given[name] != shown[name]}


_FILES: dict[str, Rule] = {"upload": _upload, "delete_file": _work_on_it}

# By the view's class and its action, or its method.
ROUTES: dict[str, Scope | Rule | None] = {
    "RunViewSet.create": _start_run,
    "RunViewSet.abort": Scope.RUN,
    "RunViewSet.retry": _retry,
    "RunViewSet.messages": _work_on_it,
    "TaskViewSet.create": _save_task,
    "TaskViewSet.partial_update": _save_task,
    "TaskViewSet.destroy": _work_on_it,
    "TaskViewSet.run": _run_task,
    "TaskViewSet.rehearse": _run_task,
    "TaskViewSet.compile": _work_on_it,
    "ConversationViewSet.create": Scope.RUN,
    "ConversationViewSet.partial_update": _change_conversation,
    "ConversationViewSet.say": _say,
    "ConversationViewSet.fork": Scope.RUN,
    **{
        f"{things}ViewSet.{action}": rule
        for things in ("Run", "Task", "Conversation")
        for action, rule in _FILES.items()
    },
    "QuestionViewSet.answer": _answer,
    "QuestionViewSet.answer_all": Scope.APPROVE,
    "QuestionViewSet.preview": Scope.APPROVE,
    "TokenViewSet.create": _make_token,
    "TokenViewSet.destroy": _revoke_token,
    "SignedUrlView.post": Scope.READ,
    # These pass each call on to a route above, with the client's token.
    "CompletionsView.post": Scope.RUN,
    "McpView.call": None,
}
