"""Questions, approvals and proposals as messages with buttons, and what a press does."""

import re
from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from django.db.models import QuerySet

from agents.conversations import questions
from agents.conversations.exposure import defanged_for
from agents.models import Question
from agents.tools.titles import shown
from jobs.kinds.notices import account_of, link_to_question
from jobs.outcomes import Refused
from jobs.rights import inside_run, within_reach
from jobs.text.storable import storable
from project.channels import replies
from project.channels.messengers.base import Place, Quote, Verdict
from project.models import Pairing

APPROVE, REFUSE = "Approve", "Refuse"
EXPOSED = "It has read text that a stranger could have written."
ONLY_A_PRESS = "Only the button approves. If you write to me instead, I take it as a refusal."
BY_REPLY = "To type an answer, reply to this message, or go to"
ASKS_FOR_A_REPLY = re.compile(rf"{BY_REPLY} \S*([0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}})")


def _labels(question: Question) -> list[str]:
    return list(question.options) if question.kind == Question.Kind.QUESTION else [APPROVE, REFUSE]


def body_of(question: Question) -> str:
    if question.kind == Question.Kind.QUESTION:
        return question.text
    return account_of(shown(question).title, question.why, question.text)


def ask(pairing: Pairing, place: Place, question: Question, is_in_chat: bool, silent: bool = False) -> None:
    """It goes as plain text, so that no markup can hide a part of what is to be approved."""
    asker = f"The task {question.run.charged_to}" if question.run.charged_to else "An agent"
    asker += f", for {question.run.subject}," if question.run.subject else ""
    headings = {
        "question": "" if is_in_chat else f"{asker} has a question.",
        "approval": "May I do this?" if is_in_chat else f"{asker} asks for approval.",
        "proposal": f"{asker} proposes this. It has not been done.",
    }
    is_typed = question.kind == Question.Kind.QUESTION and not is_in_chat
    how_to_type = BY_REPLY if place.address == pairing.address else "To type an answer, go to"
    is_call = question.kind != Question.Kind.QUESTION
    lines = [
        headings[question.kind],
        defanged_for(question.run, question.note),
        EXPOSED if question.exposed and is_call else "",
        defanged_for(question.run, body_of(question)),
        ONLY_A_PRESS if question.kind == Question.Kind.APPROVAL and is_in_chat else "",
        f"{how_to_type} {link_to_question(question.pk)}" if is_typed else "",
    ]
    hold = question.hold and f":{question.hold}"
    buttons = [(label, f"{question.pk.hex}:{index}{hold}") for index, label in enumerate(_labels(question))]
    replies.queue(
        pairing, place, "\n\n".join(filter(None, lines)), question.run, buttons=buttons, silent=silent
    )


def questions_for(pairing: Pairing) -> QuerySet[Question]:
    """A superuser's reach over others does not hold here."""
    return Question.objects.filter(within_reach(inside_run(pairing.user), "run__principal"))


def question_among(pairing: Pairing, quotes: Sequence[Quote]) -> Question | None:
    """Return the open question of a task or a job that one of these messages from the bot asks."""
    ids = [id for each in quotes if not each.is_foreign for id in ASKS_FOR_A_REPLY.findall(each.text)[-1:]]
    asked = questions_for(pairing) & Question.objects.open()
    return asked.filter(pk__in=ids, kind=Question.Kind.QUESTION).first()


def type_answer(pairing: Pairing, question: Question, text: str) -> str:
    questions.answer(question, str(pairing.user), storable(text))
    return "Answered."


def press(pairing: Pairing, data: str) -> Verdict:
    id, index, hold, *_ = f"{data}::".split(":")
    try:
        question = questions_for(pairing).get(pk=UUID(id))
        label = _labels(question)[int(index)]
    except (ValueError, IndexError, Question.DoesNotExist):
        return Verdict("This is not yours to answer.", is_final=False)
    is_question = question.kind == Question.Kind.QUESTION
    if label == APPROVE and Question.objects.open().filter(pk=question.pk).exists():
        link = link_to_question(question.pk)
        if hold != question.hold:
            return Verdict(f"It has been held back since. See {link}", is_final=True)
        if (question.preview or {}).get("unfinished"):
            return Verdict(f"It needs a correction first. See {link}", is_final=False)
    with suppress(Refused):
        questions.answer(question, str(pairing.user), label if is_question else "", approve=label == APPROVE)
    question.refresh_from_db()
    if not question.answered_at:
        return Verdict("This is no longer open.", is_final=True)
    if is_question:
        return Verdict(f"Answered: {question.answer[:100]}", is_final=True)
    return Verdict("Approved" if question.approved else "Refused", is_final=True)
