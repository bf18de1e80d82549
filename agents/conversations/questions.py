"""Asking a person. A run waits for a question or an approval, holding no worker, but not for a proposal."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid5

from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.fields.json import KT
from django.dispatch import receiver
from django.utils import timezone

from agents.catalog import ToolError, changed_by
from agents.conversations import inbox
from agents.conversations.signals import question_opened
from agents.models import Question
from agents.models.message import notice
from agents.models.question import PROPOSAL_LIFE, QuestionQuerySet
from agents.proposals import actions, corrections, plans, related
from agents.tools.registry import Call
from agents.tools.titles import shown
from jobs.db.guard import locked, retry_if_busy
from jobs.kinds.delivery import announce
from jobs.kinds.notices import link_to_question
from jobs.models import Run
from jobs.models.event import NewEvent
from jobs.models.triggers import On
from jobs.outcomes import Refused
from jobs.runs import lifecycle, tree
from jobs.signals import OnlyIf, concerning, run_finished
from jobs.starting import stable_id

PATIENCE = timedelta(hours=24)
MAX_PROPOSALS = 200  # that are open, for a task or a chat
MAX_FOR_A_SUBJECT = 10
NO_CORRECTION = "Text does not change the call. Correct its arguments, or refuse it and say why."


def ask(call: Call, text: str, kind: str = Question.Kind.QUESTION, **details: Any) -> Question:
    """Return the call's question, creating and announcing it the first time. The caller holds the guard."""
    run = call.attempt.run
    new = {"conversation": call.conversation, "exposed": call.mark, "expires_at": timezone.now() + PATIENCE}
    question, is_new = Question.objects.get_or_create(
        run=run, key=call.key, kind=kind, defaults=new | details | {"text": text}
    )
    if Question.objects.open().filter(pk=question.pk).exists():
        run.update(deadline=None)  # the next claim sets it afresh, so that a person's time is not counted
    if is_new:
        _announce(question)
    return question


def propose(call: Call, digest: str, event: NewEvent, **details: Any) -> Question:
    """Record the call and store it as a proposal, unless another run's equal one is waiting.

    The caller holds the guard.
    """
    run = call.attempt.run
    proposals = Question.objects.filter(guard=run.guard)
    waiting = proposals.open()
    if same := _take_over_equal(run, proposals, digest):
        _record(run, event, same.pk)
        proposals.filter(pk=same.pk).update(repeated_by=[*same.repeated_by, str(run.pk)])
        plans.advance(run.guard)  # it may have moved
        return same
    crowd, most = (open_for_subject(run), MAX_FOR_A_SUBJECT) if run.subject else (waiting, MAX_PROPOSALS)
    if crowd.count() >= most:
        raise ToolError(f"It was neither run nor proposed: {most} proposals are waiting for a person.")
    # The id is sent as the action's Idempotency-Key, so a tick that is fired again must give the same.
    id = uuid5(stable_id(run), f"{digest} {proposals.filter(run=run, digest=digest).count()}")
    _record(run, event, id)
    proposal = Question.objects.create(
        id=id,
        kind=Question.Kind.PROPOSAL,
        run=run,
        key=call.key,
        conversation=call.conversation,
        exposed=call.mark,
        digest=digest,
        expires_at=timezone.now() + PROPOSAL_LIFE,
        **details,
    )
    related.update_notes(run.guard, [proposal])
    proposal.refresh_from_db(fields=["note"])
    _announce(proposal)
    return proposal


def _record(run: Run, event: NewEvent, proposal: UUID) -> None:
    run.add_event(NewEvent(event.type, event.data | {"proposal": str(proposal)}, event.cause))


def _take_over_equal(run: Run, proposals: QuestionQuerySet, digest: str) -> Question | None:
    """Return a pending proposal that can stand for this call, and for no other call of the run.

    It must not go before a change to the same thing that was proposed after it: A, B and A end at A.
    So an open one moves to the end of the list, and one that is approved already does not count.
    An open one also moves behind the run's earlier calls, which it may depend on.
    """
    pending = proposals.open() | proposals.filter(action__in=Run.objects.live().filter(guard=run.guard))
    if not (equal := list(pending.filter(digest=digest).exclude(run=run).order_by("created_at"))):
        return None
    calls = run.events.filter(type="tool_call", data__has_key="proposal")
    taken = set(calls.values_list(KT("data__proposal"), flat=True))
    for same in (each for each in equal if str(each.pk) not in taken):
        thing = changed_by(same.tool, same.arguments or {})
        later = pending.filter(created_at__gt=same.created_at).exclude(digest=digest)
        facts = list(later.values_list("pk", "tool", "arguments"))
        is_undone = any(plans.overlap(thing, changed_by(tool, given or {})) for _, tool, given in facts)
        if same.answered_at and is_undone:
            continue
        if not same.answered_at and (is_undone or any(str(pk) in taken for pk, *_ in facts)):
            Question.objects.filter(pk=same.pk).update(created_at=timezone.now())
        return same
    return None


def open_for_subject(run: Run) -> QuerySet[Question]:
    return Question.objects.open().filter(run__principal=run.principal_id, run__subject=run.subject)


def _facts(question: Question) -> dict[str, Any]:
    facts = {
        "id": str(question.pk),
        "kind": question.kind,
        "text": question.text,
        "options": question.options,
    }
    facts |= {} if question.kind == Question.Kind.QUESTION else {"title": shown(question).title}
    return facts | ({"note": question.note} if question.note else {})


def _announce(question: Question) -> None:
    question.run.record("question", **_facts(question))
    _pass_on(question)


def _pass_on(question: Question, **more: str) -> None:
    """Tell the channels, and the task's destinations. Its targets are told of proposals together."""
    question_opened.send(Question, question=question)
    if (root := _root_of(question.run)).task is None:
        return
    destinations = root.task.destinations.all()
    if question.kind == Question.Kind.PROPOSAL and (more or not root.ended):
        destinations = destinations.filter(target=None)
    announce(root, "question.opened", destinations, question=_announced(question) | more)


def _root_of(run: Run) -> Run:
    while run.parent and not run.task_id:
        run = run.parent
    return run


def _announced(question: Question) -> dict[str, Any]:
    facts = _facts(question) | {"run": str(question.run_id), "url": link_to_question(question.pk)}
    return facts if question.kind == Question.Kind.QUESTION else facts | {"why": question.why}


def _tell_targets(proposals: Sequence[Question], **more: str) -> None:
    if proposals and (root := _root_of(proposals[0].run)).task:
        others = {"others": [shown(each).title for each in proposals[1:]]}
        targets = root.task.destinations.exclude(target=None)
        announce(root, "question.opened", targets, question=_announced(proposals[0]) | others | more)


_unanswered = Question.objects.filter(kind=Question.Kind.PROPOSAL, answered_at=None)
MAY_HAVE_PROPOSED = OnlyIf(
    Exists(_unanswered.filter(guard=OuterRef("guard"), run__created_at__gte=OuterRef("created_at")))
)


@receiver(run_finished, dispatch_uid="nightcrew.tell_of_proposals")
@concerning(lambda run: run.task_id and not run.dry_run and MAY_HAVE_PROPOSED)
def tell_of_proposals(run: Run, **_: Any) -> None:
    """People get one notice for a run, once it and its delegates have made all of theirs."""
    made = _unanswered.open().filter(guard=run.guard, run__in=tree.tree_of(Run.objects.filter(pk=run.pk)))
    _tell_targets(list(made.order_by("created_at")))


def answer(
    question: Question,
    by: str,
    text: str = "",
    approve: bool = False,
    arguments: dict[str, Any] | None = None,
    digest: str = "",
) -> None:
    """Store the answer, and wake the run or start the action. Only `approve` approves, and never the text.

    `arguments` take the place of the model's. `digest` is that of the `corrections.check` that was shown.
    """
    if arguments is None:
        _refuse_text_with_approval(text, approve and question.kind != Question.Kind.QUESTION)
    elif not approve:
        raise ValidationError({"arguments": "A correction goes only with an approval."})
    columns = {} if arguments is None else corrections.check(question, arguments, digest).columns()
    _refuse_unfinished(columns.get("preview", question.preview), approve)
    with locked(question.run.guard):
        _answer(question, by, text, approve, **columns)
        if question.kind == Question.Kind.PROPOSAL:
            related.update_notes(question.run.guard, [question])
            plans.advance(question.run.guard)


def answer_all(questions: Iterable[Question], by: str, text: str = "", approve: bool = False) -> None:
    """Approve or refuse all of these proposals and approvals or, if one is no longer open, none."""
    chosen = sorted(questions, key=lambda each: each.created_at)
    if plain := next((each for each in chosen if each.kind == Question.Kind.QUESTION), None):
        raise ValidationError({"ids": f"{plain.pk} is a question. Answer it by itself, with text."})
    _refuse_text_with_approval(text, approve)
    for each in chosen:
        _refuse_unfinished(each.preview, approve)
    guards = sorted({each.run.guard for each in chosen})

    def together() -> None:
        with ExitStack() as locks:
            for guard in guards:
                locks.enter_context(locked(guard))
            for question in chosen:
                try:
                    _answer(question, by, text, approve)
                except Refused:
                    raise Refused(f"None was answered, because {question.pk} is no longer open.") from None
            for guard in guards:
                related.update_notes(guard, chosen)
                plans.advance(guard)

    retry_if_busy(together)


def _refuse_text_with_approval(text: str, approve: bool) -> None:
    if text.strip() and approve:
        raise ValidationError({"text": NO_CORRECTION})


def _refuse_unfinished(preview: dict[str, Any] | None, approve: bool) -> None:
    if approve and preview and (why := preview.get("unfinished")):
        raise Refused(f"{preview['title']}: {why} Correct it, and then approve it.")


def _answer(question: Question, by: str, text: str, approve: bool, /, **columns: Any) -> None:
    approved, now = None if question.kind == Question.Kind.QUESTION else approve, timezone.now()
    columns |= {
        "answer": text,
        "approved": approved,
        "answered_by": by,
        "answered_at": now,
        "changed_at": now,
    }
    if not Question.objects.open().filter(pk=question.pk).update(**columns):
        raise Refused("The question has been answered, or is no longer open.")
    if question.kind != Question.Kind.PROPOSAL:
        question.run.record("answer", id=str(question.pk), by=by, approved=approved)
        lifecycle.wake(question.run)
    elif approved:
        question.refresh_from_db(fields=["correction"])
        actions.start(question, cause=question.run)
    elif chat := actions.subjects_chat(question.run):
        refusal = f"Your proposed call of {question.tool} was refused. {text}".strip()
        inbox.deliver(chat, [notice("refusal", refusal)], cause=question.run)


@receiver(run_finished, dispatch_uid=plans.RECEIVER)
@concerning(lambda run: run.kind == "action")
def follow_action(run: Run, **_: Any) -> None:
    """Let the plan go on or, after a failure, report that and ask again about what may depend on it."""
    if not (proposal := Question.objects.filter(action=run).select_related("run").first()):
        if run.status != Run.Status.SKIPPED:  # as a held one is, amid the ending of the one that failed
            plans.advance(run.guard, ended=run)
        return
    Question.objects.filter(pk=proposal.pk).update(changed_at=timezone.now())
    held: list[Question] = []
    if run.status == Run.Status.FAILED:
        if task := run.charged_to:
            announce(run, "action.failed", task.destinations.filter(on__in=On.matching(run.status)))
        for each in (held := plans.hold_after(proposal)):
            _pass_on(each, again=str(run.pk))
        _tell_targets(held, again=str(run.pk))
    related.update_notes(run.guard, [proposal, *held])
    plans.advance(run.guard, ended=run)
