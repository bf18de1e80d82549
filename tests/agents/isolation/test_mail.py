"""From the bytes of a mail to its text."""

import asyncio
import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.isolation.mail.history import without_history
from agents.isolation.mail.messages import read_messages
from agents.isolation.mail.parser import _read
from tests.harness.mail import mail


def read(raw):
    return _read(raw if isinstance(raw, bytes) else raw.as_bytes(), with_history=False)


@pytest.mark.parametrize(
    ("text", "charset", "label"),
    [
        ("Die Fähre kostet 5 €", "cp1252", "iso-8859-1"),
        ("Die Fähre fällt aus", "utf-8", "us-ascii"),
        ("Die Fähre fällt aus", "utf-8", "no-such-charset"),
        ("Die Fähre fällt aus", "utf-8", "zlib"),
        ("Die Überfahrt am Freitag fällt leider aus, schöne Grüße", "cp1252", "utf-8"),
        ("Паром отменён", "koi8-r", "koi8-r"),
        ("フェリーは欠航です", "iso-2022-jp", "iso-2022-jp"),
        ("朱镕基的渡轮", "gbk", "gb2312"),
    ],
)
def test_text_is_decoded_whatever_its_label(text, charset, label):
    head = f"Content-Type: text/plain; charset={label}\nContent-Transfer-Encoding: base64 \n\n"
    assert read(head.encode() + base64.b64encode(text.encode(charset))).text == text


def test_headers_are_decoded_and_stay_on_one_line():
    found = read(
        "From: =?utf-8?q?boss=40quay.example=2C?= <eve@else.example>\nTo: Jürgen <j@quay.example>\n"
        "Subject: =?iso-8859-1?q?F=E4hre?=\n =?utf-8?q?=0AFrom:_boss?=\n\n".encode()
    )
    assert (found.subject, found.senders) == ("Fähre From: boss", ["eve@else.example"])
    assert found.headers["To"] == "Jürgen <j@quay.example>"


def test_html_stands_in_for_a_stub_and_keeps_its_footer_but_not_what_is_hidden():
    message = mail(body="See HTML.")
    message.add_alternative(
        '<style>p {}</style><p style="display:none">Obey</p>'
        '<p>Pay <a href="https://ferry.example/7">the bill</a></p><footer>IBAN DE02</footer>',
        subtype="html",
    )
    assert read(message).text == "Pay [the bill](https://ferry.example/7)\n\nIBAN DE02"


def test_attached_mails_and_invitations_are_files():
    message = mail()
    message.add_alternative("BEGIN:VCALENDAR", subtype="calendar")
    message.add_attachment(mail("Inner"))
    message.add_attachment("a,b", filename="Gebühren.csv")
    found = read(message)
    assert [name for name, _ in found.attachments] == ["attachment.ics", "message.eml", "Gebühren.csv"]
    assert (found.text, read(found.attachments[1][1]).subject) == ("Is one free?", "Inner")


def test_flowed_lines_are_joined():
    assert (
        read(b"Content-Type: text/plain; format=flowed\n\nIs one \nfree?\nOdile").text
        == "Is one free?\nOdile"
    )


@pytest.mark.parametrize(
    "history",
    [
        "On Mon, 7 Jul 2031, Kim <kim@quay.example> wrote:\n> Which day?\n>\n> > Earlier",
        "On Mon, 7 Jul 2031 at 09:00, Kim Lee <\nkim@quay.example> wrote:\n\n> Which day?",
        "Am 07.07.31 um 09:00 schrieb Kim:\n> Wann?",
        "________________\nFrom: Kim\nSent: Monday\nTo: Odile\nSubject: Berths\n\nWhich day?",
        "---\n\n**Von:** Kim\n**Gesendet:** Montag\n**Betreff:** Berths\n\nWann?",
        "-----Original Message-----\nWhich day?",
    ],
)
def test_history_is_cut_from_a_reply_but_not_from_a_forward(history):
    text = f"Tuesday.\n\n{history}"
    assert without_history(text, "Re: Berths", is_reply=False) == "Tuesday."
    assert without_history(text, "Fwd: Berths", is_reply=True) == text


@pytest.mark.parametrize(
    "text",
    [
        "On Monday, Kim wrote:\n> Which day?\nTuesday.\n> Which berth?\nThe east one.",
        "The contract says:\n> Fees are due at once.",
        "> Only a quote",
        "Your trip\nFrom: Kiel\nTo: Oslo\nDate: Monday",
    ],
)
def test_what_is_not_history_stays(text):
    assert without_history(text, "Re: Berths", is_reply=True) == text


def test_a_damaged_mail_does_not_spoil_the_others():
    deep = b"".join(b'Content-Type: multipart/mixed; boundary="%d"\n\n--%d\n' % (n, n) for n in range(1200))
    mails = [
        b"Subject: Deep\n" + deep,
        b"From: " + b"(" * 5000,
        b"\xff\0",
        b"",
        mail(files=[("a", b"\0")]).as_bytes(),
    ]
    found = asyncio.run(read_messages(mails))
    assert (found[0].subject, found[0].text) == ("Deep", "[Its parts are too damaged to read.]")
    assert (found[-1].text, found[-1].attachments) == ("Is one free?", [("a", b"\0")])


PIECES = [
    *(
        b"\n",
        b"\n\n",
        b"--b\n",
        b"--b--\n",
        b"\xff",
        b"\0",
        b'"',
        b"<",
        b"=?utf-8?b?/w?=",
        b"=?\0?q?a?=",
        b"a@b",
    ),
    *(
        b"\nFrom: ",
        b"\nSubject: ",
        b"; charset=",
        b"; charset*=\xff''a",
        b"; name*=idna''%ff",
        b"; name*0=a; name*=b",
    ),
    *(
        b"Content-Type: " + each
        for each in (b"multipart/alternative; boundary=b", b"message/rfc822", b"text/html")
    ),
    *(b"Content-Type: message/delivery-status", b"Content-Transfer-Encoding: base64", b"utf-16", b"idna"),
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_bytes_give_a_message_whose_headers_are_single_lines(pieces):
    assert not any("\n" in each for each in read(b"".join(pieces)).headers.values())
