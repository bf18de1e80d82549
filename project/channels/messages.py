"""A person's message once its files are stored, and how it reaches its conversation."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from agents.conversations import turns
from agents.conversations.workspaces import mark_of_attachments, store_upload
from agents.isolation.images import Image, image_at
from agents.models import Conversation
from agents.tools.results import quoted
from jobs.runs import exposure
from jobs.schemas import Schema
from jobs.text.addresses import addresses_in
from jobs.text.storable import storable
from jobs.worker.database import query
from project.channels.messengers.base import Attachment, Quote, Rejected, Said, Unavailable, tried_thrice
from project.models import Chat

NAME_LENGTH = 60  # of a file, in characters of up to four bytes


class Portion(Schema):
    """The sender's own part of a message, or a message that it quotes."""

    text: str = ""
    files: list[str] = Field(default_factory=list)
    recordings: dict[str, float] = Field(default_factory=dict)  # the voice messages among them, with seconds
    is_foreign: bool = False

    def words(self, transcripts: Mapping[str, str]) -> str:
        """What was said comes first, as if it had been typed."""
        heard = (
            f"{transcripts[path] or '(Silence.)'}\n(Transcribed from the voice message {path}.)"
            if path in transcripts
            else f"(The voice message {path} was not transcribed: no connection has a transcription_model.)"
            for path in self.recordings
        )
        return "\n\n".join(filter(None, [self.text, *heard]))


async def store(conversation: Conversation, said: Said, quotes: Sequence[Quote]) -> list[Portion]:
    """Return the sender's own portion, and then the quoted ones.

    If a file of their own cannot be had, nothing is stored, since they can send it again.
    """
    own = [(each, await tried_thrice(each.download)) for each in said.attachments]
    portions = [await _stored(conversation, said.text, own, is_foreign=False)]
    for quote in quotes:
        files, lines = [], [quote.text]
        for each in quote.attachments:
            try:
                files.append((each, await tried_thrice(each.download)))
            except (Rejected, Unavailable) as error:
                lines.append(f"(Its file {each.name} could not be read. {error})")
        portions.append(await _stored(conversation, "\n".join(lines).strip(), files, quote.is_foreign))
    return portions


async def _stored(
    conversation: Conversation, text: str, files: list[tuple[Attachment, bytes]], is_foreign: bool
) -> Portion:
    paths, recordings = list[str](), dict[str, float]()
    for file, content in files:
        is_trusted = file.is_voice and not is_foreign  # it is the sender's own words
        paths.append(await query(store_upload, conversation, _file_name(file.name), content, is_trusted))
        recordings |= {paths[-1]: file.seconds} if file.is_voice else {}
    return Portion(text=storable(text), files=paths, recordings=recordings, is_foreign=is_foreign)


def _file_name(given: str) -> str:
    return re.sub(r"[^\w .,()+-]", "_", given).lstrip(". ")[-NAME_LENGTH:] or "file"


async def images_in(conversation: Conversation, portions: Sequence[Portion]) -> list[Image]:
    paths = [path for each in portions for path in each.files if path not in each.recordings]
    return list(filter(None, [await image_at(conversation.files, path) for path in paths]))


def say(chat: Chat, portions: Sequence[Portion], images: list[Image], transcripts: Mapping[str, str]) -> None:
    conversation, (own, *quotes) = chat.conversation, portions
    others = [each.words(transcripts) or ", ".join(each.files) for each in quotes]
    about = [f"It comes with this other message. {quoted(each)}" for each in others if each]
    text = storable("\n\n".join(filter(None, [own.words(transcripts), *about]))) or "(No text.)"
    paths = [path for each in portions for path in each.files]
    origin: dict[str, Any] = {"speaker": str(chat.pairing.user), "source": chat.pairing.channel.kind}
    if any(each.is_foreign for each in quotes):
        origin["mark"] = exposure.new_mark(f"someone else's message on {conversation.venue}")
        origin |= {"addresses": [], "links": addresses_in(text, bare=True)}
    else:
        origin["mark"] = mark_of_attachments(conversation.files, paths)
    turns.say(conversation, text, images=images, files=paths, **origin)
