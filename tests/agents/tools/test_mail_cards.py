"""What the person and the model can see of a reply."""

import re

import pytest
from django.urls import reverse
from django.utils import timezone

from agents.catalog import NoEffect
from agents.conversations import questions
from agents.services.mail.mailbox import Mailbox
from jobs.outcomes import Refused
from project.channels import buttons
from project.models import Pairing
from tests.agents.tools.test_mail import approve, box, call, dovecot, night, smtp  # noqa: F401
from tests.harness.mail import mail
from tests.harness.model import use

# ruff: noqa: F811


def test_a_card_has_the_whole_mail_and_links_to_the_files_as_they_would_be_sent(night, box, staff):
    id = box.receives(mail(body="Many words. " * 1000 + "<b>The end."))
    reply = call("reply", id=id, body="Here.", attachments=["my fees.txt"])
    night(
        *(use("write_file", path="my fees.txt", content="Ten"), reply),
        use("write_file", path="my fees.txt", content="Six"),
    )
    page = staff.get(reverse("nightcrew:agents_question_waiting")).text
    assert "&lt;b&gt;The end." in page
    file = staff.get(re.search(r'href="([^"]+)" target="_blank">my fees.txt<', page)[1])
    assert b"".join(file) == b"Ten"


@pytest.mark.parametrize(("body", "warns"), [("A berth is [?].", True), ("Is a berth free?", False)])
def test_a_card_warns_of_a_gap_in_the_letter(night, box, staff, body, warns):
    night(call("reply", id=box.receives(mail()), body=body))
    assert ("a gap to fill in" in staff.get(reverse("nightcrew:agents_question_waiting")).text) == warns


def test_a_letter_with_a_gap_goes_only_once_it_is_filled_in(night, box, smtp, work, user):
    id = box.receives(mail())
    gap = call("reply", id=id, body="A berth is [?].")
    assert "It was not sent" in night(gap, granted=["reply"]).told[0]
    proposal = night(gap).run.questions.get()
    for answer, given in (questions.answer, proposal), (questions.answer_all, [proposal]):
        with pytest.raises(Refused, match="a gap to fill in"):
            answer(given, "plain", approve=True)
    assert "needs a correction" in buttons.press(Pairing(user=user), f"{proposal.pk.hex}:0").text
    questions.answer(proposal, "plain", approve=True, arguments={"id": id, "body": "A berth is ten."})
    proposal.refresh_from_db()
    assert (work(proposal.action).status, len(smtp.sent)) == ("succeeded", 1)


def test_the_button_of_an_expired_letter_asks_for_no_correction(night, box, user):
    proposals = night(call("reply", id=box.receives(mail()), body="A berth is [?].")).run.questions
    proposals.update(expires_at=timezone.now())
    verdict = buttons.press(Pairing(user=user), f"{proposals.get().pk.hex}:0")
    assert (verdict.text, verdict.is_final) == ("This is no longer open.", True)


def test_only_an_exposed_model_is_told_a_replys_title_and_warnings(night, box):
    reply = call("reply", id=box.receives(mail("Berths", Reply_To="eve@else.example")), body="Yes.")
    blind, informed = night(reply).told[-1], night(call("search"), reply).told[-1]
    for words in "Berths", "its Reply-To sends this reply to eve@else.example":
        assert (words in blind, words in informed) == (False, True)


def test_a_mail_shows_as_answered_even_if_no_copy_could_be_filed(night, box, approve, monkeypatch):
    async def refuse(*_):
        raise NoEffect("Over quota.")

    (proposal,) = night(call("reply", id=box.receives(mail()), body="Yes.")).proposals
    monkeypatch.setattr(Mailbox, "append", refuse)
    assert "no copy could be put in Sent" in approve(proposal).result["text"]
    assert re.search('"answered": ?true', night(call("search")).told[0])
