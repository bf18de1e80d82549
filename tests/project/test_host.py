"""The calls that a host's views make. The example shop's tests have their ordinary use."""

import pytest
from django.core.exceptions import ValidationError

from jobs.models import Run
from jobs.outcomes import Refused
from project.api.support import subjects
from project.host import open_chat, send_message, start_run, token_for


def test_a_customers_number_is_a_subject(user):
    message = send_message(open_chat(user=user, subject=5), "Hello.")
    assert (message.speaker, message.run.subject) == ("5", "5")


@pytest.mark.parametrize(
    "labels", [{"subject": None}, {"subject": "a b"}, {"title": "a\0"}, {"metadata": []}]
)
def test_a_bad_label_is_named(user, labels):
    with pytest.raises(ValidationError) as refusal:
        start_run("agent", {"prompt": "Hello."}, user=user, **labels)
    assert refusal.value.message_dict.keys() == labels.keys()


@pytest.mark.parametrize("text", [None, " ", "a\0b"])
def test_a_bad_message_is_refused(user, text):
    with pytest.raises(ValidationError, match="text"):
        send_message(open_chat(user=user), text)


def test_a_subject_has_the_caps_of_its_own_token_and_the_user_has_none(user, monkeypatch):
    monkeypatch.setattr(subjects, "MAX_CHATS", 1)
    monkeypatch.setattr(subjects, "MAX_LIVE_RUNS", 1)
    chat, long = open_chat(user=user, subject=5), "a" * (subjects.MAX_LENGTH + 1)
    with pytest.raises(ValidationError, match="20,000 characters"):
        send_message(chat, long)
    send_message(chat, "Hello.")
    for call in (
        lambda: send_message(chat, "Again."),
        lambda: open_chat(user=user, subject=5),
        lambda: start_run("agent", {"prompt": "Hello."}, user=user, subject=5),
    ):
        with pytest.raises(Refused, match="A subject may have 1 "):
            call()
    send_message(open_chat(user=user, subject=6), "Hello.")
    send_message(open_chat(user=user), long)
    assert sorted(Run.objects.values_list("subject", flat=True)) == ["", "5", "6"]


def test_a_token_for_no_agents_does_not_get_the_default_one(user):
    with pytest.raises(ValidationError, match="at least one"):
        token_for("5", user=user, agents=[])
