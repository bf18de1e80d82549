"""What a person sees of approvals and proposals in the console."""

import re

import pytest
from django.urls import reverse

from agents.conversations import turns
from agents.models import Agent, Conversation, Question
from jobs.outcomes import Refused
from project.console.routes import address_of
from project.testing import use
from tests.harness import model

WAITING, NEWS = (f"nightcrew:agents_question_{name}" for name in ("waiting", "news"))


def skill(name, text="Look."):
    return use("save_skill", name=name, description="Tides.", text=text)


@pytest.fixture
def agent(crew, user):
    return Agent.objects.create(owner=user, name="clerk", tools=["save_skill", "schedule_task", "delegate"])


@pytest.fixture
def night(crew, user, agent):
    return lambda *calls: crew.run_agent("clerk", "Work.", user=user, replies=[list(calls), "Done."])


@pytest.fixture
def chat(crew, user, agent):
    """Plays a chat's first turn. Gives the conversation and the turn's outcome."""

    def chat(*replies):
        conversation = Conversation.objects.create(owner=user, agent=agent)
        return conversation, crew.finish(turns.say(conversation, "Work.").run, replies)

    return chat


def test_the_page_has_titles_and_a_count_and_sends_its_cards_again_only_if_they_differ(staff, night):
    night(skill("tides"), skill("<b>"))
    page = staff.get(reverse(WAITING)).text
    assert ("Save the skill tides" in page, "Save the skill &lt;b&gt;" in page) == (True, True)
    assert re.search(r'id="waiting-count"[^>]*>2<', page)
    seen = {"waiting": re.search(r'id="waiting" data-part data-version="(\w+)"', page)[1]}
    assert "Save the skill" not in staff.get(reverse(NEWS), seen).text
    night(skill("moon"))
    assert "Save the skill moon" in staff.get(reverse(NEWS), seen).text
    assert staff.get(reverse("nightcrew:agents_question_count")).text == "3"


def test_a_superuser_is_told_whose_a_proposal_is(staff, user, root, night):
    night(skill("tides"))
    assert f"of {user}," not in staff.get(reverse(WAITING)).text
    staff.force_login(root)
    assert f"of {user}," in staff.get(reverse(WAITING)).text


def test_no_page_shows_what_the_model_was_told_to_do_about_a_proposal(staff, night):
    run = night(skill("tides")).run
    for page in (run, Conversation.objects.get()):
        text = staff.get(address_of(page)).text
        assert ("Save the skill tides" in text, "Carry on" in text) == (True, False)


@pytest.mark.parametrize("text", ["Yes, go ahead", "ok", "👍", "Please do", "Looks good to me"])
def test_a_typed_yes_neither_approves_nor_refuses(staff, chat, text):
    conversation, _ = chat(use("schedule_task", name="tides", prompt="Look.", cron="0 7 * * *"))
    answer = staff.post(address_of(conversation, "say"), {"text": text})
    assert (answer.status_code, "Press Approve" in answer.json()["detail"]) == (409, True)
    with pytest.raises(Refused):
        turns.say(conversation, text)
    assert (Question.objects.open().count(), conversation.inbox().count()) == (1, 0)


@pytest.mark.parametrize("text", ["No", "Yesterday's, please", "Do not"])
def test_any_other_message_refuses_as_the_chat_warns(staff, chat, text):
    conversation, _ = chat(use("schedule_task", name="tides", prompt="Look.", cron="0 7 * * *"))
    assert "the call is refused" in staff.get(address_of(conversation)).text
    assert staff.post(address_of(conversation, "say"), {"text": text}).status_code == 204
    assert Question.objects.values_list("approved", "answer").get() == (False, text)


def test_a_delegates_proposal_shows_only_in_the_chat_that_sent_it(staff, user, scripted, work):
    agent = Agent.objects.create(owner=user, name="clerk", tools=["save_skill", "delegate"])
    conversation, other = (Conversation.objects.create(owner=user, agent=agent) for _ in range(2))
    errand = scripted.script(model.use("save_skill", name="tides", description="Tides.", text="Look."))
    turn = work(turns.say(conversation, scripted.script(model.use("delegate", prompt=errand))).run)
    card = f'id="question-{work(turn.children.get()).questions.get().pk}"'
    assert [card in staff.get(address_of(each)).text for each in (conversation, other)] == [True, False]
