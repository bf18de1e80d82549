"""What a person sees of approvals and proposals in the console."""

import json
import re
from dataclasses import replace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from agents.catalog import TOOLS
from agents.conversations import turns
from agents.models import Agent, Conversation, Question
from agents.tools.previews import Preview
from jobs.models import Task
from jobs.outcomes import Refused
from jobs.starting import run_now
from project.channels import buttons
from project.channels.messengers.base import Place
from project.console.routes import address_of
from project.console.text import version_of
from project.models import Pairing
from project.testing import use
from tests.harness import model

CHECK = {"step": "check"}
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


def test_a_request_shows_its_line_breaks_and_keeps_a_backslash(staff, night):
    request = json.dumps({"status": "New post\nC:\\notes"})
    night(skill("tides")).run.questions.update(preview=Preview("Post", request, "request").as_json())
    assert "New post↵\nC:\\\\notes" in staff.get(reverse(WAITING)).text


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


def correct(staff, proposal, route, more, **typed):
    fields = {f"{proposal.pk}:{name}": text for name, text in typed.items()}
    return staff.post(address_of(proposal, route), fields | more)


def digest_in(answer):
    return re.search(r'name="digest" value="(\w+)"', answer.json()["correction"])[1]


def test_only_the_correction_that_was_previewed_is_approved(staff, night):
    (proposal,) = night(skill("tides")).questions
    seen = {"approve": "yes", "digest": digest_in(correct(staff, proposal, "correct", CHECK, text="A\r\nB"))}
    assert correct(staff, proposal, "reply", {"approve": "yes"}, text="A\r\nB").status_code == 400
    assert correct(staff, proposal, "reply", seen, text="Other").status_code == 409
    assert correct(staff, proposal, "reply", seen, text="A\r\nB").status_code == 204
    assert Question.objects.get().correction == {"name": "tides", "description": "Tides.", "text": "A\nB"}


@pytest.mark.parametrize("text", ["A\nB", "A\r\nB"])
def test_a_browsers_line_ends_are_no_correction(staff, night, text):
    (proposal,) = night(skill("tides", text)).questions
    seen = {"approve": "yes", "digest": digest_in(correct(staff, proposal, "correct", CHECK, text="A\r\nB"))}
    correct(staff, proposal, "reply", seen, text="A\r\nB")
    assert Question.objects.values_list("approved", "correction").get() == (True, None)


def test_a_fixed_argument_has_no_control(staff, night, monkeypatch):
    (proposal,) = night(skill("tides")).questions
    monkeypatch.setitem(TOOLS, "save_skill", replace(TOOLS["save_skill"], fixed=["name"]))
    form = correct(staff, proposal, "correct", CHECK, name="moon").json()["correction"]
    assert re.findall(r'<(\w+) id="[\w-]+:(\w+)"', form) == [
        ("textarea", "description"),
        ("textarea", "text"),
    ]
    assert ("Save the skill tides" in form, "moon" in form) == (True, False)


def test_the_form_turns_into_json_with_what_was_typed(staff, night):
    (proposal,) = night(skill("tides")).questions
    assert "&quot;moon&quot;" in correct(staff, proposal, "correct", {"step": "json"}, name="moon").text
    assert correct(staff, proposal, "correct", CHECK | {"arguments": "[1"}).status_code == 400


def test_ticked_proposals_are_answered_all_or_none(staff, night):
    first, second = night(skill("tides"), skill("moon")).questions
    staff.post(address_of(first, "reply"), {"approve": "no"})
    ticked = {"approve": "yes", "proposal": [first.pk, second.pk]}
    assert staff.post(reverse("nightcrew:agents_question_together"), ticked).status_code == 409
    assert Question.objects.open().get() == second


def test_a_card_from_before_a_hold_approves_nothing(staff, night):
    (proposal,) = night(skill("tides")).questions
    seen = {"approve": "yes", "version": version_of(proposal)}
    Question.objects.update(is_held=True)
    assert staff.post(address_of(proposal, "reply"), seen).status_code == 409
    together, ticked = (
        reverse("nightcrew:agents_question_together"),
        {"approve": "yes", "proposal": proposal.pk},
    )
    assert staff.post(together, ticked).status_code == 409
    ticked |= dict(re.findall(r'name="(hold-.+?)" value="(\d+)"', staff.get(reverse(WAITING)).text))
    staff.post(together, ticked)
    assert Question.objects.get().approved


def test_a_chats_button_from_before_a_hold_approves_nothing(user, night, monkeypatch):
    (proposal,), sent = night(skill("tides")).questions, []
    monkeypatch.setattr(buttons.replies, "queue", lambda *_, buttons, silent: sent.append(buttons[0][1]))
    pairing = Pairing(user=user)
    buttons.ask(pairing, Place("1"), proposal, is_in_chat=False)
    Question.objects.update(is_held=True)
    buttons.ask(pairing, Place("1"), Question.objects.get(), is_in_chat=False)
    for data, is_approved in zip(sent, [None, True], strict=True):
        buttons.press(pairing, data)
        assert Question.objects.get().approved is is_approved


def test_a_run_shows_the_earlier_proposal_that_stood_for_its_own(staff, crew, user, agent):
    task = Task.objects.create(
        owner=user, name="night", kind="agent", input={"agent": "clerk", "prompt": "Go."}
    )
    _, second = (crew.finish(run_now(task, task.input), [skill("tides"), "Done."]).run for _ in range(2))
    staff.post(address_of(Question.objects.get(), "reply"), {"approve": "no", "text": "Not now."})
    assert f"Refused by {user}. Not now." in staff.get(address_of(second)).text


def test_the_page_makes_no_query_for_each_row(staff, crew, night):
    def queries(*names):
        for proposal in night(*map(skill, names)).questions[::2]:
            Question.objects.filter(pk=proposal.pk).update(digest="changed")
            crew.approve(proposal)
        with CaptureQueriesContext(connection) as made:
            assert ">Retry<" in staff.get(reverse(NEWS)).text
        return len(made)

    assert queries(*"ab") == queries(*"cdefgh")
