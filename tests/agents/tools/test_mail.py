"""A mailbox's tools, against Dovecot and aiosmtpd."""

import asyncio
import base64
import json
import secrets
import socket
import threading
from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest
from django.core.exceptions import ValidationError

from agents.catalog import NoEffect, ToolError, TryLater
from agents.conversations import questions
from agents.models import Agent, Conversation
from agents.rehearsals.job import rehearse
from agents.services.mail import mailbox, query, servers
from agents.services.mail.kind import Mail
from agents.services.mail.letters import checked_address
from agents.services.mail.mailbox import Mailbox, MessageId
from agents.services.oauth import access_token
from agents.tools.results import unquoted
from jobs import network
from jobs.models import Run, Service, Task
from jobs.runs.exposure import mark_of
from jobs.starting import run_now
from tests.harness.mail import ADDRESS, PASSWORD, Dovecot, Smtp, mail
from tests.harness.model import say, use
from tests.harness.oauth_server import OAuthServer
from tests.harness.waiting import free_port, until

VERBS = ("search", "folders", "read", "move", "flag", "send", "reply", "draft")
LETTER = {"to": ["ann@quay.example"], "subject": "Fees", "body": "They are due."}


@pytest.fixture(scope="module")
def dovecot():
    with Dovecot() as server:
        yield server


@pytest.fixture
def smtp():
    with Smtp() as server:
        yield server


@pytest.fixture
def box(dovecot):
    return dovecot.account()


def service_for(url, smtp_url="", password=PASSWORD, **fields):
    settings = {"address": ADDRESS, "smtp_url": smtp_url}
    return Service(
        name="post", kind="mail", base_url=url, settings=settings, secrets={"password": password}, **fields
    )


@pytest.fixture
def night(user, scripted, work, box, smtp):
    """Runs a task that makes these calls in turn. The `granted` verbs need no approval."""
    service_for(box.url, smtp.url, everyone=True).save()

    def night(*calls, granted=(), dry_run=False):
        name = secrets.token_hex(4)
        grants = [{"tool": f"mail__post__{each}", "at_most": 9} for each in granted]
        tools = ["write_file", *(f"mail__post__{each}" for each in VERBS)]
        Agent.objects.create(owner=user, name=name, tools=tools, grants=grants)
        input = {"agent": name, "prompt": scripted.script(*calls, end := say("Done."))}
        task = Task.objects.create(owner=user, name=name, kind="agent", input=input)
        run = work(run_now(task, input, dry_run=dry_run))
        told = end.requests[0].texts("tool")
        assert not any("pässword" in each for each in told)
        files = Conversation.objects.get(speakers__run=run).files
        proposals = list(run.questions.order_by("created_at"))
        return SimpleNamespace(run=run, told=told, files=files, proposals=proposals, end=end)

    return night


@pytest.fixture
def approve(work):
    def approve(proposal):
        questions.answer(proposal, "plain", approve=True)
        proposal.refresh_from_db()
        return work(proposal.action)

    return approve


def call(verb, **arguments):
    return use(f"mail__post__{verb}", **arguments)


def subjects(told):
    return [each["subject"] for each in json.loads(unquoted(told))["messages"]]


def tried(service, user=None):
    return asyncio.run(Mail().test(service, user))


def test_a_search_lists_the_newest_first_and_goes_on_from_an_id(night, box):
    ids = [box.receives(mail(f"No {n}"), at=datetime(2025, 7, 9, 8, tzinfo=UTC)) for n in range(3)]
    first, second = night(call("search", limit=2), call("search", before_id=ids[1])).told
    found = json.loads(unquoted(first))
    assert found["messages"][0] == {
        "id": ids[2],
        "date": "Wed 2025-07-09 08:00",
        "from": "Odile <odile@ferry.example>",
        "subject": "No 2",
        "snippet": "Is one free?",
        "unread": True,
    }
    assert (found["total"], found["more"].split()[-1], subjects(second)) == (3, ids[1], ["No 0"])


def test_a_search_names_the_recipients_unless_the_mailbox_is_the_only_one(night, box):
    for to in (f"Kim <{ADDRESS.upper()}>", f"{ADDRESS}, ann@quay.example", "all@quay.example"):
        box.receives(f"To: {to}\n\nHello.".encode())
    found = json.loads(unquoted(night(call("search")).told[0]))["messages"]
    assert [each.get("to") for each in found] == ["all@quay.example", f"{ADDRESS}, ann@quay.example", None]


def test_a_snippet_is_clean_text_wherever_a_long_mail_is_cut(night, box):
    for length in (76, 75, 74, 73, 64):
        encoded = base64.b64encode('<a href="https://ferry.example/7">Grüße</a> '.encode() * 400)
        lines = [encoded[at : at + length] for at in range(0, len(encoded), length)]
        box.receives(b"Content-Type: text/html\nContent-Transfer-Encoding: base64\n\n" + b"\n".join(lines))
    found = json.loads(unquoted(night(call("search")).told[0]))["messages"]
    assert [each["snippet"][:11] for each in found] == ["Grüße Grüße"] * 5


@pytest.fixture(scope="module")
def searched(dovecot):
    box = dovecot.account()
    box.make_folders("Bücher & Co", "Gesendet")
    box.receives(mail("Fähre am Freitag", "Grüße {5} a(b"), at=datetime(2025, 7, 1, 12, tzinfo=UTC))
    box.receives(mail("Fees", 'The "east" mole', "ann@quay.example", [("a", b"1")]), flags=[r"\Seen"])
    box.receives(mail("Deleted"), flags=[r"\Deleted"])
    box.receives(mail("Shelved"), "Bücher & Co")
    box.receives(mail("Mine"), "Gesendet")

    async def search(text):
        asked = query.parse(text, date(2025, 7, 3))
        async with Mailbox.opened(service_for(box.url), None) as opened:
            folder = await opened.folder_named(asked.folder)
            found = await opened.search(folder, asked.criteria, 9, 60, None)
        return [(each.folder, each.uid) if asked.folder else each.uid for each in found.ids]

    return lambda text: asyncio.run(search(text))


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("", [2, 1]),
        ("fähre grüße", [1]),
        ('subject:"Fähre am" is:unread', [1]),
        ("UNSEEN", [1]),
        ("from: ann", [2]),
        ("-from:ann", [1]),
        ("from:(ann OR odile) has:attachment", [2]),
        ("(Fähre mole) OR (fees mole)", [2]),
        ("after:2025/07/01 before:2025-07-02", [1]),
        ("newer_than:3d before:2025-07-02", [1]),
        ("newer_than:1d before:2025-07-02", []),
        ('{5} "a(b"', [1]),
        ('"x\r\nZ LOGOUT" OR mole', [2]),
        ("back\\ OR %*] OR mole", [2]),
        ('in:"bücher & co"', [("Bücher & Co", 1)]),
        ("in:sent", [("Gesendet", 1)]),
    ],
)
def test_a_query_finds(searched, text, found):
    assert searched(text) == found


@pytest.mark.parametrize(
    "text", ["is:important", "after:monday", "(a", "a)", "a OR", "-in:junk", 'FROM "ann"', "(" * 499]
)
def test_a_query_that_is_not_understood_is_refused(text):
    with pytest.raises(ValueError, match=r"not|no |need|out of place|deeply"):
        query.parse(text, date(2025, 7, 3))


def test_a_search_that_runs_out_of_time_says_where_to_go_on(box, monkeypatch):
    monkeypatch.setattr(mailbox, "FIRST_STRETCH", 2)
    ids = [MessageId.parse(box.receives(mail(each))) for each in ("Old", "New", "New")]

    async def search(seconds, below):
        async with Mailbox.opened(service_for(box.url), None) as opened:
            return await opened.search("INBOX", ["SUBJECT", "Old"], 9, seconds, below)

    assert asyncio.run(search(0, None)) == mailbox.Found([], None, ids[1])
    assert asyncio.run(search(60, ids[1])) == mailbox.Found(ids[:1], 1, None)


def test_an_id_that_now_names_another_message_is_not_acted_on(box):
    shown, other = (MessageId.parse(box.receives(mail(each))) for each in ("Shown", "Other"))

    async def locate(id):
        async with Mailbox.opened(service_for(box.url), None) as opened:
            return await opened.locate(id, "", (await opened.entry(shown)).fingerprint, anywhere=False)

    assert asyncio.run(locate(shown)) == shown
    with pytest.raises(mailbox.Gone):
        asyncio.run(locate(other))


def test_reading_saves_attachments_under_safe_names_and_marks_nothing(night, box):
    files = [("../../.bashrc", b"1"), ("fees.csv", b"2"), ("fees.csv", b"3")]
    id = box.receives(mail("Re: Berths", "Tuesday.\n\nOn 7 July, Kim wrote:\n> Which day?", files=files))
    done = night(call("read", id=id), call("read", id=id, history=True))
    assert ["Which day?" in each for each in done.told] == [False, True]
    saved = {done.files.read(each.path): each.path for each in done.files.files()}
    assert (sorted(saved), all(path in done.told[0] for path in saved.values())) == ([b"1", b"2", b"3"], True)
    assert saved[b"1"].startswith("downloads/bashrc-")
    assert (box.holds()[0].flags, mark_of(done.files.id)["by"]) == (set(), "the service post")


def test_of_a_huge_mail_only_the_start_is_read(night, box, monkeypatch):
    for module in ("mailbox", "reading"):
        monkeypatch.setattr(f"agents.services.mail.{module}.MAX_BYTES", 1000)
    monkeypatch.setattr(mailbox, "START_BYTES", 1000)
    done = night(call("read", id=box.receives(mail(files=[("film", bytes(9000))]))))
    assert ("Is one free?" in done.told[0], "only its start" in done.told[0], done.files.files()) == (
        True,
        True,
        [],
    )


def test_an_id_never_names_another_mail_after_a_folder_is_renumbered(night, box, approve):
    box.make_folders("Work")
    id = box.receives(first := mail("First"), "Work")
    (proposal,) = night(call("flag", id=id, flagged=True)).proposals
    with box.client() as client:
        client.delete_folder("Work")
        client.create_folder("Work")
    box.receives(mail("Impostor", Message_ID=first["Message-ID"]), "Work")
    box.receives(first, "Work")
    assert "out of date" in night(call("read", id=id)).told[0]
    assert approve(proposal).status == "succeeded"
    assert [each.flags for each in box.holds("Work")] == [set(), {"Flagged"}]


def test_a_reply_goes_to_its_sender_in_its_thread_after_the_mail_was_moved(night, box, smtp, approve):
    box.make_folders("Erledigt ✓", "Gesendet")
    ids = [f"<{'a' * 90}@ferry.example>", "<b@ferry.example>"]
    raw = f"From: odile@ferry.example\nSubject: Fähre\nReferences: {ids[0]}\nMessage-ID: {ids[1]}\n\nFree?"
    id = box.receives(raw.encode())
    done = night(
        call("reply", id=id, body="Ja, schön."), call("move", id=id, folder="erledigt ✓"), granted=["move"]
    )
    (proposal,) = done.proposals
    assert (proposal.preview["kind"], proposal.preview["title"]) == (
        "letter",
        "Reply to odile@ferry.example about “Fähre”",
    )
    assert (box.holds(), smtp.sent) == ([], [])
    assert approve(proposal).result == {"text": "Sent."}
    (sent,), (copy,) = smtp.sent, box.holds("Gesendet")
    assert (sent.recipients, sent["Subject"], sent.get_content().strip()) == (
        ["odile@ferry.example"],
        "Re: Fähre",
        "Ja, schön.",
    )
    assert (dict(sent.raw_items())["References"].split(), sent["In-Reply-To"]) == (ids, ids[1])
    assert (copy["Message-ID"], copy.flags) == (sent["Message-ID"], {"Seen"})
    assert box.holds("Erledigt ✓")[0].flags == {"Answered"}


@pytest.mark.parametrize(
    ("headers", "warning"),
    [
        ({"Reply_To": "ODILE@ferry.example"}, None),
        ({"Reply_To": "eve@else.example"}, "its Reply-To sends this reply to eve@else.example"),
        ({"Reply_To": "odile@ferry.example, eve@else.example"}, "eve@else.example"),
        ({"sender": "odile@ferry.example, eve@else.example"}, "several senders"),
        ({"Auto_Submitted": "auto-replied"}, "A program"),
    ],
)
def test_a_grant_for_replies_reaches_only_the_sender(night, box, smtp, headers, warning):
    done = night(call("reply", id=box.receives(mail(**headers)), body="Yes."), granted=["reply"])
    assert (len(smtp.sent), [warning in each.text for each in done.proposals]) == (
        (0, [True]) if warning else (1, [])
    )


def test_no_grant_covers_a_copy_files_for_a_stranger_or_the_trash(night, box, smtp):
    box.make_folders("Deleted Items")
    id = box.receives(mail())
    calls = [
        use("write_file", path="fees.csv", content="410"),
        call("send", **LETTER, cc=["eve@else.example"]),
        call("reply", id=id, body="Here.", attachments=["fees.csv"]),
        call("move", id=id, folder="trash"),
    ]
    assert (len(night(*calls, granted=VERBS[3:]).proposals), smtp.sent, len(box.holds())) == (3, [], 1)


def test_a_letter_carries_its_files_and_any_script_but_no_further_header(night, smtp, box):
    subject = "Gebühr =?utf-8?q?=0ABcc:_eve@else.example?="
    to = ["Jörg <jörg@bücher.example>", "ann@quay.example"]
    done = night(
        use("write_file", path="out/Gebühr.csv", content="410"),
        call("send", to=to, subject=subject, body=".\nBye", attachments=["out/Gebühr.csv"]),
        call("send", **LETTER | {"subject": "A\r\nBcc: eve@else.example"}),
        granted=["send"],
    )
    (sent,) = smtp.sent
    assert (sent.recipients, sent["Subject"]) == (["jörg@xn--bcher-kva.example", to[1]], subject)
    assert [each.get_content() for each in sent.iter_attachments()] == ["410"]
    assert (sent.get_body().get_content().split(), len(box.holds("Sent"))) == ([".", "Bye"], 1)
    assert "one line" in done.told[2]


@pytest.mark.parametrize(
    "given",
    [
        "ann",
        "a@b.example, c@d.example",
        "a@b.example\r\nRCPT TO:<c@d>",
        "eve%else.example@quay.example",
        "a@",
        "a@b/c",
    ],
)
def test_an_address_is_one_plain_address(given):
    with pytest.raises(ValueError, match="one plain address"):
        checked_address(given)


def test_an_attachment_is_sent_as_it_was_proposed(night, smtp, approve):
    name = "=?utf-8?q?=0Aa?=.csv"
    done = night(use("write_file", path=name, content="1"), call("send", **LETTER, attachments=[name]))
    done.files.write(name, b"2")
    assert approve(done.proposals[0]).status == "succeeded"
    (file,) = smtp.sent[0].iter_attachments()
    assert (file.get_content(), file.get_filename()) == ("1", "_utf-8?q?=0Aa?=.csv")


def test_a_draft_is_saved_in_its_thread_and_not_sent(night, box, smtp):
    id = box.receives(asked := mail())
    night(call("draft", id=id, body="Yes."), call("draft", **LETTER), granted=["draft"])
    answer, new = box.holds("Drafts")
    assert (answer["In-Reply-To"], answer["To"], new["Subject"]) == (
        asked["Message-ID"],
        "odile@ferry.example",
        "Fees",
    )
    assert (answer.flags, smtp.sent) == ({"Draft", "Seen"}, [])


def test_a_move_gives_the_new_id_and_expunges_nothing_else(night, box):
    box.make_folders("Archive")
    box.receives(mail("Doomed"), flags=[r"\Deleted"])
    id = box.receives(mail())
    wrong, moved = night(
        *(call("move", id=id, folder=each) for each in ("Nope", "archive")), granted=["move"]
    ).told
    assert "Archive" in unquoted(wrong.partition("\n")[2])
    night(call("flag", id=moved.split()[-1], read=True, flagged=False), granted=["flag"])
    assert ([each["Subject"] for each in box.holds()], box.holds("Archive")[0].flags) == (
        ["Doomed"],
        {"Seen"},
    )


def test_a_server_without_move_keeps_the_original_marked_as_deleted(night, dovecot):
    box = dovecot.account(capability="IMAP4rev1")
    box.make_folders("Archive")
    Service.objects.update(base_url=box.url)
    told = night(
        call("move", id=box.receives(mail()), folder="Archive"), call("search"), granted=["move"]
    ).told
    assert (box.holds()[0].flags, box.holds("Archive")[0].flags, subjects(told[1])) == (
        {"Deleted"},
        set(),
        [],
    )


@pytest.mark.parametrize(
    ("refusal", "answer", "status", "code", "taken"),
    [
        ("550 No such user", "250 OK", "failed", "tool", 0),
        ("451 Greylisted", "250 OK", "waiting", None, 0),
        (None, "554 Spam", "failed", "tool", 0),
        (None, "452 Full", "waiting", None, 0),
        (None, None, "failed", "lost", 1),
    ],
)
def test_a_mail_goes_to_all_or_none_or_is_unknown(night, smtp, approve, refusal, answer, status, code, taken):
    smtp.refusals, smtp.answer = {"bo@quay.example": refusal} if refusal else {}, answer
    action = approve(
        night(call("send", **LETTER | {"to": ["ann@quay.example", "bo@quay.example"]})).proposals[0]
    )
    assert (action.status, action.error and action.error["code"], len(smtp.sent)) == (status, code, taken)


def test_a_sent_mail_has_succeeded_even_if_no_copy_can_be_filed(night, smtp, approve):
    Service.objects.update(base_url=f"imap://127.0.0.1:{free_port()}")
    action = approve(night(call("send", **LETTER)).proposals[0])
    assert (action.status, "no copy" in action.result["text"], len(smtp.sent)) == ("succeeded", True, 1)


def test_a_copy_that_the_provider_has_filed_is_not_doubled(night, box, smtp):
    box.make_folders("Gesendet")
    smtp.on_mail = lambda content: box.receives(content, "Gesendet")
    assert (night(call("send", **LETTER), granted=["send"]).told, len(box.holds("Gesendet"))) == (
        ["Sent."],
        1,
    )


def test_a_missing_archive_is_made_only_when_a_mail_really_goes_there(night, box):
    moves = [call("move", id=box.receives(mail(subject)), folder="archive") for subject in "AB"]
    assert night(moves[0]).run.questions.get().preview["title"].endswith("to Archive")
    night(*moves, granted=["move"], dry_run=True)
    assert "Archive" not in night(call("folders")).told[0]
    night(*moves, granted=["move"])
    assert ([each["Subject"] for each in box.holds("Archive")], box.holds()) == (["A", "B"], [])
    with box.client() as client:
        assert [name for *_, name in client.list_sub_folders()] == ["Archive"]


def test_a_dry_run_changes_nothing(night, box, smtp):
    box.make_folders("Archive")
    id = box.receives(mail())
    calls = call("reply", id=id, body="Yes."), call("move", id=id, folder="Archive"), call("draft", **LETTER)
    run = night(*calls, granted=VERBS[3:], dry_run=True).run
    assert run.events.filter(type="tool_call", data__recorded=True).count() == 3
    assert (smtp.sent, box.holds("Archive"), box.holds()[0].flags) == ([], [], set())


def test_a_rehearsal_goes_on_although_the_real_run_moved_the_mail(night, box, work):
    box.make_folders("Archive")
    id = box.receives(mail())
    done = night(
        call("read", id=id),
        call("reply", id=id, body="Yes."),
        call("move", id=id, folder="Archive"),
        granted=["move"],
    )
    work(rehearse(done.run.task, {}))
    again = work(Run.objects.get(started_by="rehearsal"))
    assert again.events.filter(type="tool_call", data__recorded=True).count() == 2
    assert "Is one free?" in done.end.requests[1].texts("tool")[0]


@pytest.fixture
def off_loopback(dovecot, monkeypatch):
    """The servers count as remote, and their authority is trusted."""
    monkeypatch.setattr(servers, "is_loopback", lambda host: False)
    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.authority))
    network.certificates.cache_clear()
    yield
    network.certificates.cache_clear()


@pytest.mark.parametrize("s", ["s", ""])
def test_tls_is_verified_from_the_start_or_after_starttls(dovecot, box, off_loopback, s):
    options = (
        {"ssl_context": dovecot.tls_context()}
        if s
        else {"tls_context": dovecot.tls_context(), "require_starttls": True}
    )
    with Smtp(**options) as smtp:
        imap = f"imap{s}://{box.user}@{{}}:{dovecot.tls_port if s else dovecot.port}"
        urls = imap.format("localhost"), f"smtp{s}://localhost:{smtp.port}"
        for wrong in [(imap.format("127.0.0.1"), ""), (urls[0], f"smtp{s}://127.0.0.1:{smtp.port}")]:
            with pytest.raises(NoEffect, match="certificate that is not trusted"):
                tried(service_for(*wrong))
        assert smtp.logins == []
        assert tried(service_for(*urls)).endswith("inbox: 0. The SMTP server took the login.")


@pytest.fixture
def bare_server():
    """It greets as IMAP, offers nothing and answers nothing else. `heard` ends with b"" once it is left."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        heard = []

        def serve():
            with listener.accept()[0] as connection, connection.makefile("rb") as lines:
                connection.sendall(b"* OK Ready\r\n")
                for line in lines:
                    heard.append(line)
                    if b"CAPABILITY" in line:
                        connection.sendall(b"* CAPABILITY IMAP4rev1\r\n%s OK Done\r\n" % line.split()[0])
            heard.append(b"")

        threading.Thread(target=serve, daemon=True).start()
        yield SimpleNamespace(url=f"imap://127.0.0.1:{listener.getsockname()[1]}", heard=heard)


def test_no_login_is_sent_in_the_clear_off_loopback(dovecot, box, smtp, off_loopback, bare_server):
    for urls in [(bare_server.url, ""), (f"imaps://{box.user}@localhost:{dovecot.tls_port}", smtp.url)]:
        with pytest.raises(NoEffect, match="offers no STARTTLS"):
            tried(service_for(*urls))
    assert (smtp.logins, [each for each in bare_server.heard if each and b"CAPABILITY" not in each]) == (
        [],
        [],
    )


def test_an_abort_closes_the_connection(bare_server):
    async def abort():
        waiting = asyncio.create_task(Mail().test(service_for(bare_server.url, password="plain"), None))
        await asyncio.to_thread(until, lambda: any(b"LOGIN" in each for each in bare_server.heard))
        waiting.cancel()
        await asyncio.wait([waiting])

    asyncio.run(abort())
    until(lambda: b"" in bare_server.heard)
    until(lambda: not any(each.name.startswith("imap") for each in threading.enumerate()))


def test_a_test_names_the_cause_and_never_the_password(dovecot, box, user):
    with Smtp(password="other") as smtp:
        faults = {
            "IMAP server .* refused the login": service_for(box.url, password="wrong"),
            "SMTP server .* refused the login": service_for(box.url, smtp.url),
            "has no password": service_for(box.url, password=""),
            "cannot be reached": service_for(f"imap://127.0.0.1:{free_port()}"),
            "does not begin with TLS": service_for(box.url.replace("imap:", "imaps:")),
            "does not speak IMAP": service_for(smtp.url.replace("smtp:", "imap:")),
            "not a public address": service_for(box.url, owner=user),
        }
        for cause, service in faults.items():
            with pytest.raises(ToolError, match=cause) as error:
                tried(service)
            assert 'ssword"' not in str(error.value)
            assert isinstance(error.value, TryLater) == (
                cause in ("cannot be reached", "does not speak IMAP")
            )


def test_oauth_logs_in_to_both_servers_and_tries_one_new_token(dovecot, user, database_thread):
    with OAuthServer() as provider:
        (service := service_for("imap://127.0.0.1", oauth=provider.for_service())).save()
        token = asyncio.run(access_token(service, user))
        with Smtp(password=token) as smtp:
            service.base_url, service.settings["smtp_url"] = dovecot.account(token).url, smtp.url
            assert tried(service, user).endswith("took the login.")
            service.base_url = dovecot.account().url
            with pytest.raises(NoEffect, match="OAuth scopes"):
                tried(service, user)
        assert len(provider.access) == 2


@pytest.mark.parametrize(
    "urls",
    [
        ("https://a.example",),
        ("imaps://kim:secret@a.example",),
        ("imaps://k%0Am@a.example",),
        ("imaps://a", "imap://a"),
    ],
)
def test_a_wrong_url_is_refused(db, urls):
    with pytest.raises(ValidationError, match=r"Give|Leave the password out"):
        service_for(*urls).clean()


@pytest.mark.parametrize("preset", Mail.presets.values())
def test_a_preset_needs_only_an_address_and_a_login(db, preset):
    oauth = preset.get("oauth") and preset["oauth"] | {"client_id": "crew"}
    (service := service_for(preset["base_url"], preset["smtp_url"], oauth=oauth)).clean()
    assert servers.smtp_server(service).user == ADDRESS
