from dataclasses import asdict
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django_filters import rest_framework as filters
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from agents.conversations import questions
from agents.models import Question
from agents.proposals import corrections
from agents.proposals.outcomes import outcome_of
from agents.tools.titles import shown
from jobs.models import Run
from jobs.rights import subject_of, within_reach
from project.api.auth.authentication import user_of
from project.api.openapi.operations import extend_schema
from project.api.support import subjects
from project.api.support.serializers import ModelSerializer, Strict
from project.api.views import View

STATUSES = ("open", "answered", "expired")
MOST_TOGETHER = 500


class QuestionSerializer(ModelSerializer[Question]):
    status = serializers.ChoiceField(STATUSES)
    task = serializers.CharField(source="run.charged_to", allow_null=True)
    principal = serializers.CharField(source="run.principal")
    subject = serializers.CharField(source="run.subject")
    action = serializers.UUIDField(
        source="action_id", allow_null=True, help_text="It carries out a proposal."
    )
    correction = serializers.DictField(allow_null=True, help_text="A person's arguments, which `text` shows.")
    title = serializers.SerializerMethodField(help_text="What the call would do, in one line.")
    preview = serializers.SerializerMethodField(help_text="The same as `text`, in its parts.")
    fixed = serializers.SerializerMethodField(help_text="The arguments that cannot be corrected.")
    outcome = serializers.SerializerMethodField(help_text="What has become of the call.")

    class Meta:
        model = Question
        fields = [
            *("id", "kind", "status", "text", "options", "tool", "effect", "arguments", "exposed"),
            *("title", "why", "preview", "correction", "fixed", "outcome"),
            *("run", "task", "principal", "subject", "conversation", "action"),
            *("answer", "approved", "answered_by", "answered_at", "expires_at", "created_at"),
        ]

    def get_title(self, question: Question) -> str:
        return "" if question.kind == Question.Kind.QUESTION else shown(question).title

    def get_preview(self, question: Question) -> dict[str, Any] | None:
        return None if question.kind == Question.Kind.QUESTION else shown(question).as_json()

    def get_fixed(self, question: Question) -> list[str]:
        return corrections.fixed_arguments(question)

    def get_outcome(self, question: Question) -> dict[str, Any] | None:
        return asdict(outcome) if (outcome := outcome_of(question)) else None


class CorrectionSerializer(Strict):
    arguments = serializers.DictField(help_text="All of them, in place of the model's.")


class CorrectedSerializer(Strict):
    text = serializers.CharField()
    preview = serializers.DictField()
    digest = serializers.CharField(help_text="Send it with the answer, to approve just what was shown.")


class AnswersSerializer(Strict):
    ids = serializers.ListField(child=serializers.UUIDField(), min_length=1, max_length=MOST_TOGETHER)
    approve = serializers.BooleanField()
    text = serializers.CharField(max_length=20_000, default="", allow_blank=True, help_text="Why not.")


class AnsweredSerializer(Strict):
    results = QuestionSerializer(many=True)


class AnswerSerializer(Strict):
    text = serializers.CharField(max_length=20_000, default="")
    approve = serializers.BooleanField(required=False)
    arguments = serializers.DictField(required=False, help_text="All of them, in place of the model's.")
    digest = serializers.CharField(max_length=64, required=False, help_text="From their preview.")


class QuestionFilter(filters.FilterSet):
    status = filters.ChoiceFilter(choices=[(each, each) for each in STATUSES])
    kind = filters.ChoiceFilter(choices=Question.Kind.choices)
    conversation = filters.UUIDFilter()
    run = filters.UUIDFilter()
    task = filters.CharFilter("run__charged_to__name")
    subject = filters.CharFilter("run__subject")


class QuestionViewSet(View, viewsets.ReadOnlyModelViewSet[Question]):
    queryset = Question.objects.none()
    serializer_class = QuestionSerializer
    filterset_class = QuestionFilter
    subject_actions = ("list", "retrieve", "answer")

    def get_queryset(self) -> QuerySet[Question]:
        own = Question.objects.filter(within_reach(user_of(self.request), "run__principal"))
        if subjects.confining(self.request):
            own = own.filter(
                run__in=subjects.runs_within(self.request, Run.objects.visible_to(user_of(self.request)))
            )
        return (
            own.select_related("run__charged_to", "run__principal", "action")
            .defer("run__result")
            .with_status()
        )

    @extend_schema(request=AnswerSerializer)
    @action(detail=True, methods=["post"])
    def answer(self, request: Request, pk: str) -> Response:
        """Answer a question with `text`, or an approval or a proposal with `approve`."""
        _require_person(request)
        question, given = self.get_object(), AnswerSerializer.read(request.data)
        if (subject := subject_of(user_of(request))) and question.kind != Question.Kind.QUESTION:
            raise PermissionDenied("A subject cannot approve or refuse anything.")
        if question.kind != Question.Kind.QUESTION and "approve" not in given:
            raise ValidationError(
                {"approve": f"Give true or false, to approve or refuse this {question.kind}."}
            )
        if question.kind == Question.Kind.QUESTION and ("approve" in given or not given["text"]):
            raise ValidationError({"text": "This is a question. Answer it with text alone."})
        questions.answer(question, subject[:150] or str(request.user), **given)
        return Response(QuestionSerializer(self.get_object()).data)

    @extend_schema(request=CorrectionSerializer, responses=CorrectedSerializer)
    @action(detail=True, methods=["post"])
    def preview(self, request: Request, pk: str) -> Response:
        """Show what a call would do with corrected arguments. It changes nothing."""
        _require_person(request)
        question, given = self.get_object(), CorrectionSerializer.read(request.data)
        correction = corrections.check(question, given["arguments"])
        vars(question).update(correction.columns())
        return Response(
            {"text": question.text, "preview": shown(question).as_json(), "digest": correction.digest}
        )

    @extend_schema(
        request=AnswersSerializer, responses=AnsweredSerializer, operation_id="questions_answer_all"
    )
    @action(detail=False, methods=["post"], url_path="answer", url_name="answer-all")
    def answer_all(self, request: Request) -> Response:
        """Approve or refuse several proposals, all or none. They are carried out in the order proposed."""
        _require_person(request)
        given = AnswersSerializer.read(request.data)
        ids = set(given.pop("ids"))
        chosen = self.get_queryset().filter(pk__in=ids).order_by("created_at")
        if missing := ids - {each.pk for each in chosen}:
            raise NotFound(f"There is no question {min(missing)}.")
        questions.answer_all(chosen, str(request.user), **given)
        return Response(AnsweredSerializer({"results": chosen.all()}).data)


def _require_person(request: Request) -> None:
    if request.auth:
        raise PermissionDenied("Only a person can answer.")
