"""What a channel passes on by itself: replies, failures, reminders and questions."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.dispatch import receiver

from agents.conversations.exposure import defanged_for
from agents.conversations.signals import question_opened, reminder_due
from agents.conversations.times import delay_of, tick_of
from agents.models import Conversation, Message, Question
from agents.tools.asides import for_people
from agents.tools.titles import shown
from jobs.files.attachments import paths_for
from jobs.kinds.notices import CUT_SHORT, PROSE_FIELDS, link_to_question
from jobs.models import Run
from jobs.signals import OnlyIf, concerning, run_finished
from jobs.text.markup import spans_of
from project.channels import buttons, replies
from project.channels.messengers.base import Place
from project.models import Chat, Pairing

PROPOSALS_SENT = 10  # for a task, while they are open


def _chats(*conditions: Q, **more: Any) -> QuerySet[Chat]:
    return Chat.objects.filter(*conditions, **more).select_related("conversation", "pairing__channel")


IS_ON_A_CHANNEL = OnlyIf(Exists(Chat.objects.filter(conversation__speakers__run=OuterRef("pk"))))


@receiver(run_finished, dispatch_uid="nightcrew.reply_on_channel")
@concerning(lambda run: run.kind == "agent" and run.attended and IS_ON_A_CHANNEL)
def end_turn(run: Run, **_: Any) -> None:
    for chat in _chats(conversation__speakers__run=run):
        _pass_on_replies(chat, run)
        if run.status == Run.Status.FAILED and run.error:
            finals = chat.conversation.transcript().filter(role=Message.Role.ASSISTANT, calls=[])
            answered = finals.values_list("position", flat=True).last() or 0
            reminders = Run.objects.filter(steer__run=run, steer__position__gt=answered, task__isnull=False)
            for reminder in reminders.order_by("created_at"):
                _send(chat.pairing, chat.place, reminder, _outcome_of(reminder))
            _send(chat.pairing, chat.place, run, f"That failed: {run.error['message']}")


def _pass_on_replies(chat: Chat, turn: Run, to_come: str = "") -> None:
    """Queue what the model has written and has not gone yet. What stands beside its calls may be the answer.

    What is whole in `to_come`, the text of a question that follows, is left out.
    """
    unsent = chat.conversation.transcript().filter(
        position__gt=chat.sent_to, role__in=[Message.Role.STEER, Message.Role.ASSISTANT]
    )
    jobs: list[Run] = []
    texts: list[str] = []
    for message in unsent.select_related("source_run").defer("images", "opaque", "preamble"):
        if message.role == Message.Role.STEER:
            jobs += [message.source_run] if message.source_run and not message.stopped else []
            continue
        text = message.text.strip() if message.calls else message.text
        if message.is_final:
            _send_reply(chat, turn, [*texts, text, *([CUT_SHORT] if message.cut_short else [])], jobs)
            jobs, texts = [], []
        elif not text:
            continue
        elif text not in to_come and turn.status != Run.Status.ABORTED:
            texts.append(text)
        if not jobs:  # or a job's files wait for the next reply
            chat.sent_to = message.position or 0
    if texts:
        _send_reply(chat, turn, texts, jobs)
        chat.sent_to = message.position or 0
    Chat.objects.filter(pk=chat.pk).update(sent_to=chat.sent_to)


def _send_reply(chat: Chat, turn: Run, texts: list[str], jobs: list[Run]) -> None:
    """They go as one message, with the files that they link to or that the jobs made."""
    late = [tick_of(job) for job in jobs if delay_of(job)]
    text = "\n\n".join(dict.fromkeys(filter(None, texts)))
    files = paths_for(text, jobs)
    text = "\n\n".join([*late, text])
    _send(chat.pairing, chat.place, turn, text, workspace=chat.conversation.workspace, files=files)


def _outcome_of(run: Run) -> str:
    """With no model to word it, a task's or a job's outcome goes as it is."""
    if run.error:
        outcome = (
            f"It failed: {run.error['message']}\n\nIt was to do this: {run.input.get('prompt', run.kind)}"
        )
    else:
        result = run.result if isinstance(run.result, dict) else {}
        outcome = next((str(result[name]) for name in PROSE_FIELDS if name in result), "")
    what = f"The task {run.task} has run." if run.task else f"The {run.kind} job has ended."
    return f"{tick_of(run) or what}\n\n{outcome}"


def _send(pairing: Pairing, place: Place, author: Run, text: str, **more: Any) -> None:
    text = defanged_for(author, text)
    # Markdown's escapes can hide an address, and then the text goes as it was written.
    spans = spans_of(text)
    shown = " ".join(["".join(span.text for span in spans), *(span.link for span in spans)])
    replies.queue(pairing, place, text, author, is_markdown=defanged_for(author, shown) == shown, **more)


@receiver(reminder_due)
def pass_on_reminder(run: Run, chat: Conversation, is_read: bool, **_: Any) -> bool:
    """If the chat's account has been unpaired since, it goes to the user's other accounts."""
    if held := _chats(conversation=chat).first():
        places = [] if is_read else [(held.pairing, held.place)]
    else:
        places = [(each, Place(each.address)) for each in _pairings_told_of(run)] if chat.venue else []
    for pairing, place in places:
        _send(pairing, place, run, _outcome_of(run))
    return bool(places)


@receiver(question_opened)
def pass_on_question(question: Question, **_: Any) -> None:
    """One from a chat or its jobs goes there. Other unattended work asks in its user's private chats."""
    run = question.run
    if chat := _chats(conversation__guard=run.guard).first():
        if run.attended:
            _pass_on_replies(chat, run, to_come=buttons.body_of(question))
        buttons.ask(chat.pairing, chat.place, question, is_in_chat=run.attended)
        return
    is_proposal = question.kind == Question.Kind.PROPOSAL
    if (run.attended and not is_proposal) or not (pairings := list(_pairings_told_of(run))):
        return
    waiting = Question.objects.open().filter(run__guard=run.guard).count() if is_proposal else 1
    for pairing in pairings:
        place = Place(pairing.address)
        if waiting <= PROPOSALS_SENT:
            # A proposal can wait till morning, so it makes no sound.
            buttons.ask(pairing, place, question, is_in_chat=False, silent=is_proposal)
        elif waiting == PROPOSALS_SENT + 1:
            more = f"More proposals are waiting. Send /waiting, or go to {link_to_question(question.pk)}"
            replies.queue(pairing, place, more, run, silent=True)


def _pairings_told_of(run: Run) -> QuerySet[Pairing]:
    return Pairing.objects.in_force().filter(
        user=run.charged_to.owner_id if run.charged_to else run.principal_id
    )


@receiver(run_finished, dispatch_uid="nightcrew.tell_of_failed_action")
@concerning(lambda run: run.kind == "action" and run.status == Run.Status.FAILED)
def end_action(run: Run, **_: Any) -> None:
    """Someone who approved it by a button would otherwise take it as done."""
    proposal = Question.objects.filter(pk=run.input["proposal"]).first()
    title = shown(proposal).title if proposal else run.input["tool"]
    text = f"“{title}” was approved, and has failed: {for_people((run.error or {}).get('message', ''))}"
    for pairing in _pairings_told_of(run):
        replies.queue(pairing, Place(pairing.address), defanged_for(run, text), run)
