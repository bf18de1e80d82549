"""The tools that move and flag mail."""

from functools import partial
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from agents.services.mail.calls import Id, look_up, mail_verb, mailbox_for, named, present_id
from agents.services.mail.mailbox import FLAGGED, SEEN, MessageId
from agents.tools.registry import Call, Pin, Preview
from agents.tools.services import said_by
from jobs.models import Service
from jobs.schemas import Schema, Text

TRASH = "Many providers empty the trash by themselves, and the mail is then lost."


class Flags(Schema):
    id: Id
    read: bool | None = None
    flagged: bool | None = None

    @model_validator(mode="after")
    def _require_one(self) -> Self:
        if self.read is None and self.flagged is None:
            raise ValueError("Give read, flagged or both")
        return self


sorting_verb = partial(
    mail_verb, effect="mutate", exposes=False, changes=lambda given: ["message", str(given.get("id"))]
)


def _preview(call: Call, title: str, *fields: tuple[str, str]) -> Preview:
    facts = call.pin.facts
    return Preview(
        title, facts["snippet"], fields=[*fields, ("From", facts["from"]), ("Subject", facts["subject"])]
    )


async def _pin_move(service: Service, call: Call, id: str, folder: str) -> Pin:
    async with mailbox_for(service, call) as mailbox:
        roles = await mailbox.folders()
        is_new = folder.lower() == "archive" and {"archive", "all"}.isdisjoint(roles.values())
        folder = "Archive" if is_new else await mailbox.folder_named(folder)
        _, facts = await look_up(mailbox, call, id)
    return Pin(facts | {"folder": folder, "is_new": is_new}, [TRASH] * (roles.get(folder) == "trash"))


def _preview_move(service: Service, call: Call, id: str, folder: str) -> Preview:
    subject, folder = call.pin.facts["subject"], call.pin.facts["folder"]
    route = f"from {MessageId.parse(id).folder} to {folder}, in {service}"
    return _preview(call, f"Move {named(subject)} to {folder}", ("Move", route))


@sorting_verb(
    pin=_pin_move, preview=_preview_move, fixed=["id", "folder"], activity="Moving a mail in {service}"
)
async def move(
    service: Service,
    call: Call,
    id: Id,
    folder: Annotated[Text, Field(max_length=500, description="An existing one, or archive, junk or trash.")],
) -> str:
    """Move a mail to another folder of {service}. That changes its id, so do it last."""
    facts = call.pin.facts
    async with mailbox_for(service, call) as mailbox:
        present = await present_id(mailbox, call, id, anywhere=False)  # if it has left, someone has sorted it
        if present.folder == facts["folder"]:
            return "It is in that folder already."
        await call.before_sending()
        target = await mailbox.folder_for("archive") if facts.get("is_new") else facts["folder"]
        moved = await mailbox.move(present, target)
    if moved and moved.folder.casefold() != folder.casefold():  # the name is the server's
        return f"Moved. Its id is now:\n{said_by(service, call, str(moved))}"
    return f"Moved. Its id is now {moved}" if moved else "Moved."


async def _pin_flag(service: Service, call: Call, id: str, **_: Any) -> Pin:
    async with mailbox_for(service, call) as mailbox:
        return Pin((await look_up(mailbox, call, id))[1])


def _state(read: bool | None, flagged: bool | None) -> str:
    wanted = {"read": read, "flagged": flagged}
    return " and ".join(
        name if is_set else f"un{name}" for name, is_set in wanted.items() if is_set is not None
    )


def _preview_flag(service: Service, call: Call, id: str, read: bool | None, flagged: bool | None) -> Preview:
    state = _state(read, flagged)
    return _preview(
        call, f"Mark {named(call.pin.facts['subject'])} as {state}", ("Mark as", f"{state}, in {service}")
    )


@sorting_verb(
    arguments=Flags,
    pin=_pin_flag,
    preview=_preview_flag,
    fixed=["id"],
    activity="Marking a mail in {service}",
)
async def flag(service: Service, call: Call, id: str, read: bool | None, flagged: bool | None) -> str:
    """Mark a mail in {service} as read or unread, and flag (star) or unflag it."""
    flags = {name: is_set for name, is_set in {SEEN: read, FLAGGED: flagged}.items() if is_set is not None}
    async with mailbox_for(service, call) as mailbox:
        present = await present_id(mailbox, call, id, anywhere=True)
        await call.before_sending()
        await mailbox.set_flags(present, flags)
    return f"Marked as {_state(read, flagged)}."
