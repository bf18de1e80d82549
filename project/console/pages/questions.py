from django.contrib import admin
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest

from agents.conversations import questions
from agents.models import Question
from jobs.rights import within_reach
from project.api.questions import AnswerSerializer
from project.console.pages.base import OwnedPage, Record
from project.console.routes import route


def open_questions(user: User) -> QuerySet[Question]:
    mine = Question.objects.open().filter(within_reach(user, "run__principal"))
    return mine.select_related("run__task", "conversation").order_by("created_at")


@admin.register(Question)
class QuestionPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["__str__", "run", "answered_by", "answer", "expires_at"]
    list_select_related = ["run"]
    ordering = ["-created_at"]

    @route("POST", "<uuid:pk>/reply/")
    def reply(self, request: HttpRequest, question: Question) -> None:
        """`option` is a button's text, which wins over what has been typed."""
        text = request.POST.get("option") or request.POST.get("text", "").strip()
        given = AnswerSerializer.read({"text": text} if text else {})
        if question.kind == Question.Kind.QUESTION and not text:
            raise ValidationError({"text": "Type an answer, or choose one."})
        questions.answer(question, str(request.user), given["text"], request.POST.get("approve") == "yes")
