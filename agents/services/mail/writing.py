"""The tools that send a mail, reply to one, and save a draft."""

import asyncio
import logging
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from agents.catalog import NoEffect, ToolError
from agents.isolation.mail.messages import read_messages
from agents.isolation.mail.types import Message
from agents.isolation.readers import Unreadable
from agents.services.files import MAX_FILES, pin_files, pinned_files
from agents.services.mail.calls import Id, look_up, mail_verb, mailbox_for, named, present_id, quoting
from agents.services.mail.letters import Letter, checked_address
from agents.services.mail.mailbox import ANSWERED, DRAFT, SEEN, Mailbox, MessageId
from agents.services.mail.sending import deliver
from agents.services.mail.servers import smtp_server
from agents.tools.registry import Call, Pin, Preview
from jobs.models import Service
from jobs.schemas import Schema, Text
from jobs.text.excerpts import head_and_tail

logger = logging.getLogger(__name__)

MAX_RECIPIENTS, MAX_ATTACHED_BYTES, MAX_BODY = 50, 25_000_000, 200_000
MAX_SHOWN = 20_000  # characters of the mail that is answered
GAP = "[?]"  # what a model is told to write where only the user can know
HAS_GAP = f"The letter has a gap to fill in, marked {GAP}."
# These put what they send into Sent themselves, sometimes only after a while.
FILE_THEIR_OWN = ("smtp.gmail.com", "smtp.googlemail.com", "smtp.office365.com", "smtp-mail.outlook.com")


def _one_line(subject: str) -> str:
    if re.search(r"[\x00-\x08\n-\x1f]", subject):
        raise ValueError("Give it on one line")
    return subject


Addresses = Annotated[list[Annotated[str, AfterValidator(checked_address)]], Field(max_length=MAX_RECIPIENTS)]
Subject = Annotated[str, Field(max_length=500), AfterValidator(_one_line)]
Body = Annotated[Text, Field(max_length=MAX_BODY, description="Plain text.")]
Paths = Annotated[list[Text] | None, Field(max_length=MAX_FILES, description="Paths in the workspace.")]


class Draft(Schema):
    body: Body
    id: Annotated[Id | None, Field(description="The mail that it answers. Or else give to and subject.")] = (
        None
    )
    to: Addresses | None = None
    subject: Subject | None = None
    attachments: Paths = None

    @model_validator(mode="after")
    def _require_one_sort(self) -> Self:
        if bool(self.id) == bool(self.to or self.subject):
            raise ValueError("Give either id, or to and subject")
        return self


def _plain_addresses(service: Service, given: dict[str, Any]) -> dict[str, Any]:
    """Drop the names from "Ann <ann@example.com>", so that a grant and a person see where the mail goes."""

    def plain(each: object) -> object:
        found = re.fullmatch(r"[^<>@]*<([^<>]+)>\s*", each) if isinstance(each, str) else None
        return found[1] if found else each

    lists = {
        name: [given[name]] if isinstance(given.get(name), str) else given.get(name) for name in ("to", "cc")
    }
    return given | {name: list(map(plain, each)) for name, each in lists.items() if isinstance(each, list)}


async def _pin(service: Service, call: Call, attachments: list[str] | None, **given: Any) -> Pin:
    """A grant that limits `to` would not think of `cc`, and one for replies would not think of files."""
    facts = (await pin_files(call, [("", path) for path in attachments or []])).facts
    if sum(each["size"] for each in facts.get("files", [])) > MAX_ATTACHED_BYTES:
        raise ToolError(f"Attachments may have {MAX_ATTACHED_BYTES // 10**6} MB together.")
    warnings = [f"A copy goes to {', '.join(given['cc'])}."] if given.get("cc") else []
    if given.get("id"):
        async with mailbox_for(service, call) as mailbox:
            message, original = await look_up(mailbox, call, given["id"])
            if original["snippet"].endswith("…"):
                facts["original"] = await _whole_text(mailbox, given["id"])
        to = _reply_addresses(message) if message else []
        thread = [*message.thread, message.message_id] if message and message.message_id else []
        facts |= original | {"to": to, "thread": thread}
        warnings += _doubts_about(message, to) if message else []
        warnings += ["It gives files to whoever wrote that mail."] * bool(attachments)
    return Pin(facts, warnings)


async def _whole_text(mailbox: Mailbox, id: str) -> str:
    """For the person who judges the reply. A mail that cannot be read whole can still be answered."""
    try:
        (message,) = await read_messages([await mailbox.content(await mailbox.entry(MessageId.parse(id)))])
    except Unreadable:
        return ""
    return Preview("", head_and_tail(message.text, MAX_SHOWN)).visible().body


async def _pin_draft(service: Service, call: Call, **given: Any) -> Pin:
    """Only a person can send a draft, so it needs no approval for where it would go."""
    return Pin((await _pin(service, call, **given)).facts)


def _reply_addresses(message: Message) -> list[str]:
    try:
        addresses = list(dict.fromkeys(map(checked_address, message.reply_to or message.senders)))
    except ValueError:
        addresses = []
    if not 0 < len(addresses) <= MAX_RECIPIENTS:
        raise NoEffect("That mail gives no address that a reply can go to.")
    return addresses


def _doubts_about(message: Message, to: list[str]) -> list[str]:
    asked, senders = ({each.lower() for each in found} for found in (message.reply_to, message.senders))
    doubts = {
        f"The mail is from {', '.join(message.senders) or 'nobody'}, but its Reply-To sends this reply to "
        f"{', '.join(to)}.": asked and asked != senders,
        "The mail names several senders.": len(senders) > 1,
        "A program sent that mail, and may answer this reply in turn.": message.is_automatic,
    }
    return [doubt for doubt, holds in doubts.items() if holds]


def _letter(service: Service, call: Call, body: str, **given: Any) -> Letter:
    """The letter without its attachments."""
    facts, options = call.pin.facts, service.options
    to, subject = given.get("to") or [], given.get("subject") or ""
    if given.get("id"):
        to, subject = facts["to"], facts["subject"]
        subject = subject if subject.lower().startswith("re:") else f"Re: {subject}".strip()
    return Letter(
        options.address,
        options.sender_name,
        to,
        given.get("cc") or [],
        subject,
        body,
        facts.get("thread", []),
    )


def _preview(service: Service, call: Call, *, is_draft: bool = False, **given: Any) -> Preview:
    letter, facts = _letter(service, call, **given), call.pin.facts
    fields = {
        "From": f"{letter.sender_name} <{letter.sender}>" if letter.sender_name else letter.sender,
        "To": ", ".join(letter.to),
        "Cc": ", ".join(letter.cc),
        "Subject": letter.subject,
        "Attachments": ", ".join(f"{each.name} ({each.size:,} bytes)" for each in pinned_files(call)),
        "In reply to": facts.get("snippet", ""),
        "Saved in": "Drafts, and not sent" * is_draft,
    }
    whom = "".join(letter.to[:1]) + (
        f" and {len(letter.recipients) - 1} more" if letter.recipients[1:] else ""
    )
    if given.get("id"):
        title = f"{'Draft a reply' if is_draft else 'Reply'} to {whom} about {named(facts['subject'])}"
    else:
        title = f"{'Draft' if is_draft else 'Send'} {named(letter.subject)}{f' to {whom}' if whom else ''}"
    has_gap = GAP in letter.body
    unfinished = HAS_GAP if has_gap and not is_draft else ""
    shown = [each for each in fields.items() if each[1]]
    return Preview(title, letter.body, "letter", shown, warnings=[HAS_GAP] * has_gap, unfinished=unfinished)


def _composed(service: Service, call: Call, **given: Any) -> tuple[Letter, bytes]:
    attached = [(each.name, each.read(call.conversation.files).content) for each in pinned_files(call)]
    letter = replace(_letter(service, call, **given), attachments=attached)
    return letter, letter.as_bytes()


async def _send(service: Service, call: Call, **given: Any) -> str:
    if GAP in given["body"]:  # under a grant, nobody has seen it
        raise NoEffect(f"{HAS_GAP} It was not sent. Leave it to the user.")
    deadline = asyncio.get_running_loop().time() + 0.9 * service.timeout  # before the call's own
    letter, content = await asyncio.to_thread(_composed, service, call, **given)
    with quoting(service, call):
        await deliver(service, call.principal, letter, content, call.before_sending)
    needs_copy = smtp_server(service).host not in FILE_THEIR_OWN
    try:
        async with asyncio.timeout_at(deadline), Mailbox.opened(service, call.principal) as mailbox:
            with suppress(ToolError):  # with no flag, the next run would answer the mail again
                if needs_copy and not await mailbox.holds(
                    sent := await mailbox.folder_for("sent"), letter.message_id
                ):
                    await mailbox.append(sent, content, [SEEN])
                needs_copy = False
            if given.get("id"):
                await mailbox.set_flags(await present_id(mailbox, call, given["id"], True), {ANSWERED: True})
    except Exception as error:  # the mail has gone, and no later trouble may make it look unsent
        if not isinstance(error, ToolError | TimeoutError):
            logger.exception("A mail that %s sent could not be filed", service)
    return "Sent, but no copy could be put in Sent. Do not send it again." if needs_copy else "Sent."


def _thing(given: dict[str, Any]) -> list[str]:
    """Letters keep their order only if they answer one mail, or have the same recipients and subject."""
    return ["letter", str(given.get("id") or [given.get("to"), given.get("subject")])]


writing_verb = partial(mail_verb, effect="mutate", exposes=False, changes=_thing, adapts=_plain_addresses)
sending_verb = partial(
    writing_verb, pin=_pin, preview=_preview, applies=lambda service: bool(service.options.smtp_url)
)


@sending_verb(fixed=["cc", "attachments"], activity="Sending a mail from {service}")
async def send(
    service: Service,
    call: Call,
    to: Annotated[Addresses, Field(min_length=1)],
    subject: Subject,
    body: Body,
    cc: Addresses | None = None,
    attachments: Paths = None,
) -> str:
    """Send a new mail from {service}. Unless granted, it waits for the user's approval."""
    return await _send(service, call, to=to, subject=subject, body=body, cc=cc, attachments=attachments)


@sending_verb(fixed=["id", "attachments"], activity="Replying to a mail in {service}")
async def reply(service: Service, call: Call, id: Id, body: Body, attachments: Paths = None) -> str:
    """Reply to the sender of a mail in {service}, in its thread. Unless granted, it waits for approval."""
    return await _send(service, call, id=id, body=body, attachments=attachments)


@writing_verb(
    arguments=Draft,
    pin=_pin_draft,
    preview=partial(_preview, is_draft=True),
    fixed=["id", "attachments"],
    activity="Saving a draft in {service}",
)
async def draft(service: Service, call: Call, **given: Any) -> str:
    """Save a new mail or a reply in the drafts of {service}, for the user to send by hand.

    For one that the user is to approve, use reply or send.
    """
    _, content = await asyncio.to_thread(_composed, service, call, **given)
    async with mailbox_for(service, call) as mailbox:
        drafts = await mailbox.folder_for("drafts")
        await call.before_sending()
        await mailbox.append(drafts, content, [DRAFT, SEEN])
    return "Saved as a draft. It has not been sent."
