from django.core.files.uploadedfile import SimpleUploadedFile

from jobs.conf import conf
from jobs.runs.exposure import mark_of, mark_of_files
from project.console.routes import address_of
from tests.harness.by_hand import chat_of


def send(client, chat, *contents):
    files = [SimpleUploadedFile("a.txt", content) for content in contents]
    return client.post(address_of(chat, "say"), {"text": "Here.", "files": files})


def test_attachments_of_one_name_are_all_kept(staff, user):
    send(staff, chat := chat_of(user), b"one")
    send(staff, chat, b"two", b"three")
    linked = [[chat.files.read(path) for path in each.files] for each in chat.messages.order_by("pk")]
    assert linked == [[b"one"], [b"two", b"three"]]


def test_the_name_of_a_deleted_attachment_and_of_an_agents_file_are_not_used(staff, user):
    send(staff, chat := chat_of(user), b"one")
    chat.files.remove("uploads/a.txt")
    chat.files.write("uploads/a-2.txt", b"the agent's")
    send(staff, chat, b"two")
    assert chat.messages.latest("pk").files == ["uploads/a-3.txt"]


def test_an_attachment_that_does_not_fit_leaves_no_file(staff, user):
    conf.workspace_bytes = 10_000
    assert send(staff, chat := chat_of(user), bytes(20_000)).status_code == 413
    assert chat.files.files() == []


def test_an_attachment_exposes_the_chat_unless_it_is_trusted_and_can_be_trusted_later(staff, user):
    mine = {"text": "Here.", "files": [SimpleUploadedFile("mine.txt", b"one")], "trusted": "on"}
    staff.post(address_of(chat := chat_of(user), "say"), mine)
    assert (mark_of(chat.pk), "Trust uploads/" in staff.get(address_of(chat)).text) == (None, False)
    send(staff, chat, b"two")
    assert mark_of(chat.pk)["by"] == "the upload uploads/a.txt"
    assert "Trust uploads/a.txt" in staff.get(address_of(chat)).text
    staff.post(address_of(chat, "trust_upload"), {"path": "uploads/a.txt"})
    assert mark_of_files(chat.workspace) is None
