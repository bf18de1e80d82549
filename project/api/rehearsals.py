"""A task's routes for trying a change on its past runs, compiling it, and adopting what was tried."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.rehearsals.adoption import adopt
from agents.rehearsals.compiling import USUAL_RUNS, compile_task
from agents.rehearsals.examples import FEWEST
from agents.rehearsals.job import MAX_LAST, USUAL_LAST, rehearse
from agents.rehearsals.savings import has_become_alike, savings_of
from jobs.db.guard import retry_if_busy
from jobs.models import Run, Task
from project.api.auth.authentication import user_of
from project.api.openapi.operations import extend_schema
from project.api.runs import RunSerializer
from project.api.support.idempotency import KEY_PARAMETER, accept
from project.api.support.serializers import DateTimeField, Strict


class RehearseSerializer(Strict):
    input = serializers.DictField(default=dict, help_text="The change to try, merged over the task's input.")
    last = serializers.IntegerField(
        default=USUAL_LAST, min_value=1, max_value=MAX_LAST, help_text="How many runs."
    )


class CompileSerializer(Strict):
    last = serializers.IntegerField(
        default=USUAL_RUNS, min_value=FEWEST, max_value=MAX_LAST, help_text="On how many runs to prove it."
    )


class AdoptSerializer(Strict):
    run = serializers.UUIDField(help_text="A compilation or a rehearsal of this task, that has succeeded.")


class SavedSerializer(serializers.Serializer[Any]):
    since = DateTimeField(help_text="When the task got a script, or 30 days ago if that is later.")
    runs = serializers.IntegerField()
    handed_over = serializers.IntegerField(help_text="In how many of those the agent took over.")
    tokens = serializers.IntegerField(allow_null=True, help_text="Null with no earlier runs to compare with.")
    cost = serializers.FloatField(allow_null=True, help_text="US dollars.")
    is_outdated = serializers.BooleanField(help_text="The prompt has changed since the script last did.")


class SavingsSerializer(serializers.Serializer[Any]):
    alike = serializers.BooleanField(help_text="It has no script, and its last runs took the same steps.")
    saved = SavedSerializer(allow_null=True, help_text="By its script.")


class RehearsalsMixin:
    get_object: Callable[[], Task]
    get_serializer: Callable[..., Any]

    @extend_schema(request=RehearseSerializer, responses={202: RunSerializer}, parameters=[KEY_PARAMETER])
    @action(detail=True, methods=["post"])
    def rehearse(self, request: Request, name: str) -> Response:
        """Rehearse a change on the task's last runs. Nothing is changed or delivered."""
        task, asked = self.get_object(), RehearseSerializer.read(request.data)
        return accept(request, lambda: RunSerializer(rehearse(task, **asked)).data)

    @extend_schema(request=CompileSerializer, responses={202: RunSerializer}, parameters=[KEY_PARAMETER])
    @action(detail=True, methods=["post"])
    def compile(self, request: Request, name: str) -> Response:
        """Have a script written from the task's past runs, and proved on them. The task is not changed."""
        task, asked = self.get_object(), CompileSerializer.read(request.data)
        return accept(request, lambda: RunSerializer(compile_task(task, **asked)).data)

    @extend_schema(request=AdoptSerializer)
    @action(detail=True, methods=["post"])
    def adopt(self, request: Request, name: str) -> Response:
        """Save a proved script, or a rehearsed change, as a new revision of the task."""
        if request.auth:
            raise PermissionDenied("Only a person can adopt a script or a change.")
        task, asked, user = self.get_object(), AdoptSerializer.read(request.data), user_of(request)
        retry_if_busy(adopt, task, get_object_or_404(Run.objects.visible_to(user), pk=asked["run"]), user)
        return Response(self.get_serializer(task).data)

    @extend_schema(responses=SavingsSerializer, filters=False)
    @action(detail=True)
    def savings(self, request: Request, name: str) -> Response:
        """Say whether the task is worth compiling, or what its script has saved."""
        (task := self.get_object()).require_editor(user_of(request))
        return Response(SavingsSerializer({"alike": has_become_alike(task), "saved": savings_of(task)}).data)
