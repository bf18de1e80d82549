"""Questions, approvals and proposals, and the morning's page of all that is waiting."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Case, Q, QuerySet, When
from django.db.models.fields.json import KT
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils import timezone

from agents.conversations import questions
from agents.models import Question
from agents.models.question import PROPOSAL_LIFE, QuestionQuerySet
from agents.proposals import actions, corrections
from jobs.models import Event, Run, Task
from jobs.outcomes import Refused
from jobs.rights import within_reach
from project.api.auth.authentication import user_of
from project.api.questions import AnswerSerializer
from project.console.forms.correction import CorrectionForm
from project.console.pages.base import OwnedPage, Record
from project.console.pages.suggestions import offers_after_answering
from project.console.routes import Instruction, route
from project.console.sidebar import waiting_count
from project.console.site import site
from project.console.text import version_of

MOST_WAITING, MOST_APPROVED = 500, 50
SHOWN_WITH = ("run__task", "run__charged_to__owner", "run__principal")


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


def _questions_of(user: User) -> QuestionQuerySet:
    return Question.objects.filter(within_reach(user, "run__principal"))


def open_questions(user: User) -> QuerySet[Question]:
    mine = Question.objects.open() & _questions_of(user)
    return (
        mine.with_chat()
        .select_related(*SHOWN_WITH)
        .defer("run__result", "run__context")
        .order_by("created_at")
    )


@admin.register(Question, site=site)
class QuestionPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["__str__", "kind", "run", "answered_by", "approved", "answer", "expires_at"]
    list_select_related = ["run"]
    ordering = ["-created_at"]
    exclude = ["digest", "corrected_digest"]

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
        by, approve = str(request.user), request.POST.get("approve") == "yes"
        if approve and request.POST.get("version", version_of(question)) != version_of(question):
            raise Refused("It has been held back since this page showed it. Look at it again.")
        if approve and (form := CorrectionForm(question, request.POST)).is_bound:
            if not (digest := request.POST.get("digest")):
                raise ValidationError("Preview the correction before you approve it.")
            questions.answer(question, by, approve=True, arguments=form.arguments(), digest=digest)
            return
        text = "\n".join(filter(None, [request.POST.get("option"), request.POST.get("text", "").strip()]))
        given = AnswerSerializer.read({"text": text} if text else {})
        if question.kind == Question.Kind.QUESTION and not text:
            raise ValidationError({"text": "Type an answer, or choose one."})
        questions.answer(question, by, given["text"], approve)

    @route("POST", "<uuid:pk>/correct/")
    def correct(self, request: HttpRequest, question: Question) -> Instruction:
        """Give the form for a correction and, at the `step` "check", its preview. Nothing is stored."""
        form, step = CorrectionForm(question, request.POST), request.POST.get("step")
        context = {"question": question, "form": form, "as_json": step == "json" or form.json is not None}
        if step == "check":
            context["correction"] = correction = corrections.check(question, form.arguments())
            vars(question).update(correction.columns())
        return {"correction": render_to_string("console/correction.html", context)}

    @route("POST", "together/")
    def together(self, request: HttpRequest) -> None:
        """Answer all the ticked proposals, or none. One that the person has not seen is never among them."""
        ids = _ids_in(request)
        ticked = open_questions(user_of(request)).filter(pk__in=ids, kind=Question.Kind.PROPOSAL)
        if gone := len(ids) - len(ticked):
            raise Refused(f"None was answered, because {gone} had been answered already, or had expired.")
        approve = request.POST.get("approve") == "yes"
        if approve and any(request.POST.get(f"hold-{each.pk}", "") != each.hold for each in ticked):
            raise Refused("None was answered, because one has been held back since this page showed it.")
        questions.answer_all(ticked, str(request.user), approve=approve)


def _ids_in(request: HttpRequest) -> set[UUID]:
    try:
        ids = set(map(UUID, request.POST.getlist("proposal")))
    except ValueError:
        ids = set()
    if not ids:
        raise ValidationError({"proposal": "Tick the proposals that you mean."})
    return ids


def _facts(request: HttpRequest) -> dict[str, Any]:
    """Grants are suggested when the page opens, and when the last question has been answered."""
    user, seen = user_of(request), request.GET.get("waiting")
    facts = _waiting(user, seen) | _approved(user)
    return facts | {"suggested": offers_after_answering(user) if not seen or facts["groups"] == [] else None}


def _waiting(user: User, seen: str | None) -> dict[str, Any]:
    """The cards are left out if the page has `seen` this version of them."""
    waiting = open_questions(user)[: MOST_WAITING + 1]
    states = list(waiting.values_list("pk", "expires_at", "is_held", "note"))
    version = hashlib.sha256(repr(states).encode()).hexdigest()[:16]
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
    recent = _questions_of(user).filter(created_at__gt=now - 2 * PROPOSAL_LIFE)
    lately = recent.filter(action__isnull=False).exclude(action__finished_at__lt=now - timedelta(days=1))
    is_in_trouble = Q(action__status__in=[Run.Status.WAITING, Run.Status.FAILED])
    in_order = lately.order_by(Case(When(is_in_trouble, 0), default=1), "-answered_at")
    approved = list(in_order.select_related("action")[:MOST_APPROVED])
    return {
        "approved": approved,
        "retriable": actions.retriable(approved),
        "is_acting": any(each.action and not each.action.ended for each in approved),
    }


def proposals_of(runs: list[Run]) -> dict[str, Any]:
    """What these runs proposed, with any equal proposal of an earlier run that stood for one of theirs."""
    calls = Event.objects.filter(run__in=runs, type="tool_call", data__has_key="proposal")
    ids = list(calls.values_list(KT("data__proposal"), flat=True)[:MOST_WAITING])
    found = Question.objects.filter(Q(run__in=runs) | Q(pk__in=ids), kind=Question.Kind.PROPOSAL)
    proposals = list(found.select_related("action").order_by("created_at")[:MOST_WAITING])
    return {
        "proposals": proposals,
        "retriable": actions.retriable(proposals),
        "proposal_count": sum(
            not each.answered_at and each.expires_at > timezone.now() for each in proposals
        ),
    }
