"""The list of conversations, their unread marks and titles, and what a chat shows."""

import re

from django.contrib.admin.models import LogEntry
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from agents.conversations import reminders, turns
from agents.conversations.forks import fork
from agents.models import Conversation, Message, Question
from jobs.models import Run, Task
from jobs.starting import run_now
from project.console.routes import address_of
from project.models import Token
from tests.console.pages import MARKUP, page
from tests.harness.by_hand import chat_of, finish, job_of
from tests.harness.client import V1
from tests.harness.model import say, use
from tests.project.bearing import bearing


def talk(chat, text="Hello.", **fields):
    turn = turns.say(chat, text, **fields).run
    chat.append(Message(role="assistant", text="Hello to you.", run=turn))
    finish(turn)
    return chat


def listed(client, **query):
    rows = client.get(page(Conversation, "changelist"), query).context["cl"].result_list
    return [(str(each), each.unread) for each in rows]


def test_chats_are_listed_by_their_latest_message_and_are_unread_until_their_owner_looks(staff, user, root):
    old, new = talk(chat_of(user), "Old"), talk(chat_of(user), "New")
    assert listed(staff) == [("New", True), ("Old", True)]
    (other := Client()).force_login(root)
    other.get(address_of(old))
    staff.get(address_of(new))
    assert listed(staff) == [("New", False), ("Old", True)]
    assert [
        each.get(page(Conversation, "changelist")).text.count("badge unread") for each in (staff, other)
    ] == [1, 0]
    staff.get(address_of(old))
    finish(job_of(old), result={"text": "Done."})
    assert listed(staff) == [("Old", True), ("New", False)]
    staff.get(address_of(old, "news"), {"after": 2})
    old.append(Message(role="assistant", calls=[{"id": "a", "tool": "t", "arguments": "{}"}]))
    assert listed(staff, q="old") == [("Old", False)]
    talk(new)
    staff.post(page(Conversation, "changelist"), {"action": "mark_read", "_selected_action": [new.pk]})
    assert listed(staff) == [("New", False), ("Old", False)]


def test_what_was_read_elsewhere_is_not_unread(staff, user):
    terminal = talk(chat_of(user), source="terminal")
    fork(terminal, terminal.transcript().last().pk)
    for place in ({"venue": "Telegram"}, {"subject": "ann"}):
        Conversation.objects.filter(pk=talk(chat_of(user)).pk).update(**place)
    assert [unread for _, unread in listed(staff)] == [False] * 4
    finish(job_of(terminal), result={"text": "Done."})
    assert [unread for _, unread in listed(staff)] == [True, False, False, False]


def test_the_api_orders_filters_and_marks_them_too(user):
    api = bearing(Token(user=user, scopes=["read", "run"]).issue())
    old, _ = talk(chat_of(user), "Old"), talk(chat_of(user), "New")
    talk(old)

    def titles(**query):
        return [each["title"] for each in api.get(V1 + "conversations/", query).json()["results"]]

    assert (titles(), titles(order="last_message_at")) == (["New", "Old"], ["Old", "New"])
    following = api.get(V1 + "conversations/?order=last_message_at&limit=1").json()["next"]
    assert [each["title"] for each in api.get(following).json()["results"]] == ["New"]
    assert api.patch(f"{V1}conversations/{old.pk}/", {"unread": False}).json()["unread"] is False
    assert (titles(unread="true"), titles(unread="false")) == (["New"], ["Old"])


def test_a_chat_goes_by_its_title_which_is_erased_with_it(staff, user):
    chat = talk(chat_of(user), "Plan the trip")
    assert "<title>Plan the trip |" in re.sub(r">\s+", ">", staff.get(address_of(chat)).text)
    assert staff.post(address_of(chat, "rename"), {"title": "x" * 201}).status_code == 400
    staff.post(address_of(chat, "rename"), {"title": f"Oslo {MARKUP}"})
    records = page(Message, "changelist"), address_of(chat.transcript().last())
    for address in (address_of(chat), address_of(chat, "delete"), *records, "/admin/"):
        talk(chat)
        text = staff.get(address).text
        assert ("Oslo &lt;" in text, MARKUP in text, f"conversation {str(chat.pk)[:8]}" in text) == (
            True,
            False,
            False,
        )
    staff.post(address_of(chat, "delete"), {"post": "yes"})
    assert (Conversation.objects.exists(), "Oslo" in LogEntry.objects.get().object_repr) == (False, False)


def test_a_reminder_and_a_finished_job_appear_while_a_question_is_open(scripted, work, staff, user):
    chat = chat_of(user)
    work(turns.say(chat, scripted.script(use("ask_user", question="Which?"), say("Fine."))).run)
    staff.get(address_of(chat))
    reminders.note_origin(task := Task.objects.create(owner=user, name="stretch", kind="errand"), chat)
    finish(run_now(task), result={"text": "Time to **stretch**."})
    finish(job_of(chat), result={"text": "The tide is at six."})
    assert (Question.objects.open().count(), listed(staff)[0][1]) == (1, True)
    text = staff.get(address_of(chat)).text
    assert ("<strong>stretch" in text, "task stretch" in text, "tide is at six" in text) == (True, True, True)
    assert listed(staff)[0][1] is False


def test_a_file_can_be_sent_without_text(scripted, work, staff):
    scripted.fixed["scripted"] = say("A list.")
    staff.post(page(Conversation, "begin"), {"text": " ", "files": SimpleUploadedFile("a.txt", b"eggs")})
    assert work(Run.objects.get()).status == "succeeded"
    assert "uploads/a.txt" in Message.objects.get(role="user").dated_text
    assert listed(staff) == [("uploads/a.txt", True)]
    refused = staff.post(address_of(Conversation.objects.get(), "say"), {"text": ""})
    assert "unless a file is attached" in refused.json()["detail"]
