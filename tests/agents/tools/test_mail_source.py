"""Tasks that watch a mailbox, against Dovecot."""

from datetime import UTC, datetime, timedelta

import pytest

from agents.isolation.readers import Unreadable
from agents.services.mail import source
from jobs.files.lookup import workspace_of
from jobs.models import Service
from tests.harness.mail import ADDRESS, PASSWORD, Dovecot, mail
from tests.harness.model import say, use

THEN = datetime(2025, 7, 9, 8, tzinfo=UTC)


@pytest.fixture(scope="module")
def dovecot():
    with Dovecot() as server:
        yield server


@pytest.fixture
def box(dovecot, transactional_db):
    box = dovecot.account()
    box.make_folders("Invoices")
    login = {"settings": {"address": ADDRESS}, "secrets": {"password": PASSWORD}}
    Service(name="post", kind="mail", base_url=box.url, everyone=True, **login).save()
    return box


def fill(box, mails, folder="Invoices"):
    """Each is a mail and the minute at which it arrives."""
    with box.client() as client:
        dated = [{"msg": each.as_bytes(), "date": THEN + timedelta(minutes=at)} for each, at in mails]
        client.multiappend(folder, dated)


def renumber(box, mails):
    with box.client() as client:
        before = client.folder_status("Invoices")[b"UIDVALIDITY"]
        client.delete_folder("Invoices")
        client.create_folder("Invoices")
        assert client.folder_status("Invoices")[b"UIDVALIDITY"] != before
    fill(box, mails)


def test_each_new_mail_is_handed_over_once_and_stays_unread(watch, box):
    box.receives(mail("Old"))
    task = watch(service="post", first="skip", each=True)
    assert task.news() == []
    ids = [box.receives(mail("Grüße", "Is one free?")), box.receives(mail("Second"), flags=[r"\Seen"])]
    first, second = task.news()
    assert [first["id"], second["id"]] == ids
    assert (first["from"], first["subject"]) == ("Odile <odile@ferry.example>", "Grüße")
    assert first["text"].strip() == "Is one free?"
    assert len(task.runs) == 2
    assert task.news() == []
    assert [each.flags for each in box.holds()] == [set(), set(), {"Seen"}]


def test_a_mail_that_has_its_answer_says_so(watch, box):
    box.receives(mail("Open"))
    box.receives(mail("Done"), flags=[r"\Answered"])
    assert [each.get("answered") for each in watch(service="post").news()] == [None, True]


def test_the_first_check_hands_over_the_newest(watch, box):
    fill(box, [(mail(f"No {n}"), n) for n in range(25)])
    assert watch(service="post", folder="invoices").news("subject") == [f"No {n}" for n in range(5, 25)]


def test_an_invoice_arrives_with_its_files_and_can_be_read_by_its_id(watch, box):
    invoice, long = bytes(range(256)) * 100, "A long story. " * 500
    id = box.receives(mail(body=long, files=[("../bill.pdf", invoice), ("../bill.pdf", b"other")]))
    task = watch(
        use("mail__post__read", id=id), end := say("Done."), tools=["mail__post__read"], service="post"
    )
    (item,) = task.news()
    saved = [(workspace_of(task.runs[0]).root / each).read_bytes() for each in item["files"]]
    assert (item["id"], item["partial"]) == (id, True)
    assert [saved[0].decode().strip(), *saved[1:]] == [long.strip(), invoice, b"other"]
    assert "Subject: Berths" in end.requests[0].texts("tool")[0]
    assert box.holds()[0].flags == set()


def test_a_burst_loses_none(watch, box, monkeypatch):
    monkeypatch.setattr(source, "MOST_MAILS", 600)
    task = watch(service="post", folder="Invoices")
    assert task.news() == []
    fill(box, [(mail(f"No {n}"), n) for n in range(1000)])
    assert task.news("subject") + task.news("subject") == [f"No {n}" for n in range(1000)]


def test_equal_mails_without_a_message_id_are_both_news(watch, box):
    task = watch(service="post")
    for _ in range(2):
        box.receives(b"From: alarm@quay.example\r\nSubject: Door open\r\n\r\nThe door is open.\r\n")
        assert task.news("subject") == ["Door open"]


@pytest.mark.parametrize(
    ("remembered", "move"),
    [
        (200, lambda mails: [(each, 500) for each, _ in reversed(mails)]),
        (3, lambda mails: mails),
        (3, lambda mails: mails[::-1]),
        (3, lambda mails: [(each, 0) for each, _ in mails]),
        (3, lambda mails: [(each, at + 500) for each, at in mails]),
        (3, lambda mails: mails[:3] + mails[-2:]),
    ],
    ids=["small", "as it was", "reordered", "one time", "new times", "the known are gone"],
)
def test_renumbering_repeats_nothing_and_misses_nothing(watch, box, monkeypatch, remembered, move):
    monkeypatch.setattr(source, "REMEMBERED", remembered)
    mails = [(mail(f"No {n}"), n) for n in range(10)]
    fill(box, mails[:7])
    task = watch(service="post", folder="Invoices", first="skip")
    assert task.news() == []
    fill(box, mails[7:8])
    assert task.news("subject") == ["No 7"]
    renumber(box, move(mails))
    assert sorted(task.news("subject")) == ["No 8", "No 9"]
    box.receives(mail("Later"), "Invoices")
    assert task.news("subject") == ["Later"]


def test_a_mail_that_breaks_the_reader_holds_up_no_other(watch, box, monkeypatch):
    async def read_messages(mails, real=source.read_messages):
        if any(b"Poison" in each for each in mails):
            raise Unreadable("is damaged")
        return await real(mails)

    monkeypatch.setattr(source, "read_messages", read_messages)
    fill(box, [(mail(each), 0) for each in ("A", "Poison", "B")], "INBOX")
    assert [each.get("subject") or each["error"] for each in watch(service="post").news()] == [
        *("A", "It cannot be read.", "B")
    ]


def test_a_missing_folder_and_a_refused_login_fail_the_task(watch, box):
    assert "no such folder" in watch(service="post", folder="Bills").failure()
    service = Service.objects.get()
    service.secrets = {"password": "wrong"}
    service.save()
    assert "refused the login" in watch(service="post").failure()
