"""The `transcription` job, which turns a voice message into text and passes it to its conversation."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any
from uuid import UUID

from django.dispatch import receiver

from agents.llm.selection import choice_in
from agents.llm.transcription import transcribe, transcriber_for
from agents.llm.types import Endpoint
from agents.models import Conversation
from jobs.files.attachments import content_of
from jobs.files.workspace import FileError
from jobs.models import Run
from jobs.outcomes import Failed, Refused
from jobs.registry import job
from jobs.runs import lifecycle
from jobs.runs.lineage import new_run
from jobs.schemas import Schema, reason_of
from jobs.signals import concerning, run_finished
from jobs.starting import require_room
from jobs.worker.attempt import Attempt
from jobs.worker.database import query
from project.channels import messages, replies
from project.channels.messages import Portion
from project.models import Chat

KIND = "transcription"


class Recording(Schema):
    conversation: UUID
    portions: list[Portion] = []


class Transcribed(Schema):
    recordings: int


def is_needed(conversation: Conversation, portions: Sequence[Portion]) -> bool:
    """A message that is typed after a spoken one waits behind it, to keep their order."""
    if any(each.recordings for each in portions) and _transcriber_of(conversation):
        return True
    return Run.objects.live().filter(guard=conversation.guard, kind=KIND).exists()


def queue(conversation: Conversation, portions: list[Portion]) -> None:
    require_room(conversation.owner_id, attended=True)
    lifecycle.enqueue(
        new_run(
            KIND,
            Recording(conversation=conversation.pk, portions=portions).model_dump(mode="json"),
            principal_id=conversation.owner_id,
            attended=True,
            guard=conversation.guard,
            lane=f"{KIND}:{conversation.pk}",
        )
    )


def _transcriber_of(conversation: Conversation) -> Endpoint | None:
    return transcriber_for(choice_in(conversation)) if conversation.agent else None


def _chat_of(conversation: UUID) -> Chat | None:
    chats = Chat.objects.select_related("conversation__agent", "pairing__user", "pairing__channel")
    return chats.filter(pk=conversation).first()


@job(
    KIND,
    resumable=True,
    exposes=False,
    internal=True,
    not_by_hand="Only a voice message on a channel starts a transcription. Send it again.",
)
async def transcribe_message(attempt: Attempt, input: Recording) -> Transcribed:
    if not (chat := await query(_chat_of, input.conversation)):
        raise Failed("gone", "The conversation has been deleted, or the account is no longer paired.")
    conversation, transcripts = chat.conversation, dict[str, str]()
    recordings = [recording for each in input.portions for recording in each.recordings.items()]
    try:
        if recordings and (endpoint := await query(_transcriber_of, conversation)):
            await attempt.write(attempt.run.show_activity, "Listening to the voice message")
            for number, (path, seconds) in enumerate(recordings):
                audio = await asyncio.to_thread(content_of, conversation.files, path)
                hear = partial(transcribe, attempt, endpoint, audio, path, seconds)
                transcripts[path] = await attempt.step(f"recording-{number}", hear)
        images = await messages.images_in(conversation, input.portions)
        say = partial(messages.say, chat, input.portions, images, transcripts)
        await attempt.step("say", say, atomic=True)
    except (Refused, FileError) as error:
        raise Failed("input", reason_of(error)) from None
    return Transcribed(recordings=len(transcripts))


@receiver(run_finished, dispatch_uid="nightcrew.tell_of_failed_transcription")
@concerning(lambda run: run.kind == KIND and run.status == Run.Status.FAILED)
def tell_of_failure(run: Run, **_: Any) -> None:
    if run.error and (chat := _chat_of(run.input["conversation"])):
        replies.queue(chat.pairing, chat.place, f"{replies.NOT_TAKEN} {run.error['message']}", run)
