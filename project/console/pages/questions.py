"""Questions, approvals and proposals, and the morning's page of all that is waiting."""

import hashlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Case, Q, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from agents.conversations import questions
from agents.conversations.actions import may_have_acted
from agents.models import Question
from jobs.models import Run, Task
from jobs.outcomes import Refused
from jobs.rights import within_reach
from project.api.auth.authentication import user_of
from project.api.questions import AnswerSerializer
from project.console.pages.base import OwnedPage, Record
from project.console.routes import Instruction, route
from project.console.sidebar import waiting_count
from project.console.site import site

MOST_WAITING, MOST_APPROVED = 500, 50
SHOWN_WITH = ("run__task", "run__charged_to__owner", "run__principal", "conversation")


@dataclass(frozen=True)
class Group:
    """What waits in one task, or outside one user's tasks."""

    task: Task | None
    owner: User
    questions: list[Question]

    @property
    def together(self) -> str:
        """The id of the form that answers its ticked proposals, if it has any."""
        has_proposals = any(each.kind == Question.Kind.PROPOSAL for each in self.questions)
        return f"together-{self.owner.pk}-{self.task.pk if self.task else ''}" if has_proposals else ""


def _questions_of(user: User) -> QuerySet[Question]:
    return Question.objects.filter(within_reach(user, "run__principal"))


def open_questions(user: User) -> QuerySet[Question]:
    mine = Question.objects.open() & _questions_of(user)
    return mine.select_related(*SHOWN_WITH).defer("run__result", "run__context").order_by("created_at")


@admin.register(Question, site=site)
class QuestionPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["__str__", "kind", "run", "answered_by", "approved", "answer", "expires_at"]
    list_select_related = ["run"]
    ordering = ["-created_at"]
    exclude = ["digest"]

    @route("GET", "waiting/")
    def waiting(self, request: HttpRequest) -> HttpResponse:
        return self.show(request, "waiting", title="Waiting for you", **_facts(request))

    @route("GET", "waiting/news/")
    def news(self, request: HttpRequest) -> HttpResponse:
        return render(request, "console/waiting.html", _facts(request))

    @route("GET", "waiting/count/")
    def count(self, request: HttpRequest) -> HttpResponse:
        return HttpResponse(waiting_count(user_of(request)), content_type="text/plain")

    @route("POST", "<uuid:pk>/reply/")
    def reply(self, request: HttpRequest, question: Question) -> None:
        """`option` is a button's text. What has been typed goes with it."""
        text = "\n".join(filter(None, [request.POST.get("option"), request.POST.get("text", "").strip()]))
        given = AnswerSerializer.read({"text": text} if text else {})
        if question.kind == Question.Kind.QUESTION and not text:
            raise ValidationError({"text": "Type an answer, or choose one."})
        questions.answer(question, str(request.user), given["text"], request.POST.get("approve") == "yes")

    @route("POST", "together/")
    def together(self, request: HttpRequest) -> Instruction:
        """Answer the ticked proposals, oldest first. One that the person has not seen is never among them."""
        ids, approve, count = _ids_in(request), request.POST.get("approve") == "yes", 0
        for proposal in open_questions(user_of(request)).filter(pk__in=ids, kind=Question.Kind.PROPOSAL):
            with suppress(Refused):
                questions.answer(proposal, str(request.user), approve=approve)
                count += 1
        messages.success(request, f"{'Approved' if approve else 'Refused'} {count}.")
        if count < len(ids):
            messages.warning(request, f"{len(ids) - count} had been answered already, or had expired.")
        return {"go": reverse("nightcrew:agents_question_waiting")}


def _ids_in(request: HttpRequest) -> set[UUID]:
    try:
        ids = set(map(UUID, request.POST.getlist("proposal")))
    except ValueError:
        ids = set()
    if not ids:
        raise ValidationError({"proposal": "Tick the proposals that you mean."})
    return ids


def _facts(request: HttpRequest) -> dict[str, Any]:
    return _waiting(user_of(request), request.GET.get("waiting")) | _approved(user_of(request))


def _waiting(user: User, seen: str | None) -> dict[str, Any]:
    """The cards are left out if the page has `seen` this version of them."""
    waiting = open_questions(user)[: MOST_WAITING + 1]
    version = hashlib.sha256(repr(list(waiting.values_list("pk", "expires_at"))).encode()).hexdigest()[:16]
    if version == seen:
        return {"groups": None}
    groups: defaultdict[tuple[Task | None, User], list[Question]] = defaultdict(list)
    for question in (found := list(waiting))[:MOST_WAITING]:
        task = question.run.charged_to
        groups[task, task.owner if task else question.run.principal].append(question)
    return {
        "version": version,
        "groups": [Group(*whose, own) for whose, own in groups.items()],
        "has_more": len(found) > MOST_WAITING,
    }


def _approved(user: User) -> dict[str, Any]:
    now = timezone.now()
    recent = _questions_of(user).filter(created_at__gt=now - 2 * questions.PROPOSAL_LIFE)
    lately = recent.filter(action__isnull=False).exclude(action__finished_at__lt=now - timedelta(days=1))
    is_in_trouble = Q(action__status__in=[Run.Status.WAITING, Run.Status.FAILED])
    in_order = lately.order_by(Case(When(is_in_trouble, 0), default=1), "-answered_at")
    approved = list(in_order.select_related("action")[:MOST_APPROVED])
    return {
        "approved": approved,
        "retriable": [
            each for each in approved if each.action and each.action.error and not may_have_acted(each.action)
        ],
        "is_acting": any(each.action and not each.action.ended for each in approved),
    }
