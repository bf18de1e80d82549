"""A task's next run, and a chat, are told what has become of proposals."""

from datetime import timedelta

from django.utils import timezone

from agents.conversations import questions, turns
from agents.models import Conversation, Question, TaskOrigin
from agents.proposals.outcomes import outcome_of
from jobs.runs import exposure
from tests.harness.model import say, use
from tests.harness.nights import in_turn


def news_in(step):
    return "".join(text for text in step.requests[0].texts("user") if "earlier proposals" in text)


def next_night(desk):
    run = desk.night(step := say("Done."))
    return run, news_in(step)


def chat_hears(desk, chat):
    turns.say(chat, desk.model.script(step := say("I see.")))
    desk.carry_out()
    return news_in(step)


def test_the_next_run_is_told_of_each_outcome_and_the_one_after_it_only_of_what_stands(desk):
    desk.tracker.answers["/api/failed"] = in_turn(422)
    paths = ["/done", "/corrected", "/refused", "/expired", "/failed", "/open"]
    done, corrected, refused, expired, failed, _ = desk.propose(*map(desk.post, paths))
    questions.answer(
        corrected, "ann", approve=True, arguments=corrected.arguments | {"body": {"day": "Friday"}}
    )
    questions.answer(refused, "ann", "Offer fourteen.")
    questions.answer_all([done, failed], "ann", approve=True)
    desk.carry_out()
    Question.objects.filter(pk=expired.pk).update(expires_at=timezone.now(), changed_at=timezone.now())
    run, news = next_night(desk)
    words = ["and done", "Friday", "Offer fourteen.", "It expired", "HTTP 422"]
    assert [word in line for word, line in zip(words, news.splitlines()[1:6], strict=True)] == [True] * 5
    assert ("/open" in news, bool(exposure.mark_of(run.pk))) == (True, True)
    _, news = next_night(desk)
    assert [word for word in [*words, "/open"] if word in news] == ["Offer fourteen.", "/open"]


def test_a_run_with_an_item_to_itself_hears_only_counts_and_reasons(desk):
    refused, corrected = desk.propose(desk.post("/ann"), desk.post("/bob"))
    questions.answer(refused, "ann", "Offer fourteen.")
    questions.answer(corrected, "ann", approve=True, arguments=corrected.arguments | {"body": {"to": "/bob"}})
    desk.carry_out()
    desk.night(step := say("Done."), context={"watched": {"ids": [], "each": True}})
    told = [each in news_in(step) for each in ("Offer fourteen.", '"count": 1', "/ann", "/bob")]
    assert told == [True, True, False, False]


def test_what_waits_for_another_item_does_not_keep_a_run_from_proposing(desk):
    desk.propose(desk.post("/ann"))
    desk.night(step := say("Done."), context={"watched": {"ids": [], "each": True}})
    assert ("earlier items" in news_in(step), "Do not propose" in news_in(step)) == (True, False)


def test_a_run_that_fails_uses_up_no_news(desk):
    questions.answer(*desk.propose(desk.post("/a")), "ann", "No.")
    assert desk.night(use("give_up", reason="It is down.")).status == "failed"
    assert "Refused by ann" in next_night(desk)[1]


def test_an_exposed_models_words_come_only_with_a_lesson_and_with_their_mark(desk):
    first, second = desk.propose(desk.tracker.read(), desk.post("/a"), desk.post("/b"))
    questions.answer(first, "ann", approve=True)
    desk.carry_out()
    run, news = next_night(desk)
    assert ('"count": 1' in news, "/a" in news, exposure.mark_of(run.pk)) == (True, False, None)
    questions.answer(second, "ann")
    run, news = next_night(desk)
    assert ("/b" in news, exposure.mark_of(run.pk)) == (True, second.exposed)


def test_what_waits_or_is_done_is_named_once_the_run_is_exposed_anyway(desk):
    done, _ = desk.propose(desk.tracker.read(), desk.post("/done"), desk.post("/open"))
    questions.answer(done, "ann", approve=True)
    desk.carry_out()
    desk.night(first := desk.tracker.read(), desk.tracker.read(), last := say("Done."))
    assert ('"outcome": "waiting"' in news_in(first), "/open" in news_in(first)) == (True, False)
    assert (news_in(last).count("/open"), news_in(last).count("/done")) == (1, 1)


def test_a_refused_call_that_is_proposed_again_says_so_to_both(desk):
    questions.answer(*desk.propose(desk.post("/a")), "ann", "Never on Sundays.")
    run = desk.night(desk.post("/a"), after := say("Again."))
    assert "Never on Sundays." in after.requests[0].texts("tool")[0]
    assert outcome_of(run.questions.get()).detail.startswith("ann refused this very call")


def test_a_chat_about_a_run_hears_once_of_that_runs_proposals(desk):
    (own,), (other,) = desk.propose(desk.post("/own")), desk.propose(desk.post("/other"))
    questions.answer_all([own, other], "ann", approve=True)
    desk.carry_out()
    news = chat_hears(desk, own.conversation)
    assert ("/own" in news, "/other" in news, chat_hears(desk, own.conversation)) == (True, False, news)


def test_a_chat_hears_of_its_delegates_and_its_tasks_proposals(desk, user):
    chat, other = (Conversation.objects.create(owner=user, agent=desk.agent) for _ in range(2))
    desk.propose(desk.post("/tasks"))
    TaskOrigin.objects.create(task=desk.task, chat=chat)
    turns.say(chat, desk.model.script(use("delegate", prompt=desk.model.script(desk.post("/delegates")))))
    desk.carry_out()
    questions.answer_all(Question.objects.all(), "ann")
    news = chat_hears(desk, chat)
    assert ("/tasks" in news, "/delegates" in news, chat_hears(desk, other)) == (True, True, "")


def test_the_latest_reasons_for_refusals_are_repeated_for_a_month_and_expose_nothing(desk):
    for at, each in enumerate(desk.propose(desk.tracker.read(), *(desk.post(f"/{n}") for n in range(7)))):
        questions.answer(each, "ann", f"Rule {at}.")
    next_night(desk)
    run, news = next_night(desk)
    assert ([at for at in range(7) if f"Rule {at}." in news], exposure.mark_of(run.pk)) == (
        [2, 3, 4, 5, 6],
        None,
    )
    Question.objects.update(changed_at=timezone.now() - timedelta(days=31))
    assert next_night(desk)[1] == ""
