"""The commands that a person can send to a bot. Each returns its answer."""

from collections.abc import Callable

from django.utils import timezone

from agents.models import Question
from agents.models.profile import set_zone, zone_of
from jobs.db.guard import locked
from jobs.models import Run
from jobs.models.schedules import local_time
from jobs.runs import lifecycle
from project.channels import buttons, chats, replies
from project.channels.messengers.base import Said
from project.models import Channel, Chat, Pairing
from project.models.channels import digest_of

PAIRING = ("/pair", "/start")  # Telegram sends the second when someone follows a link to the bot
WAITING_SENT = 10
GROUP_NOTE = "Your own repeating reminders go by it. Those of a group keep their zone."
HELP = """/stop stops the work in this chat, and the rest of a long reply.
/new begins a new conversation.
/waiting shows the proposals and questions that wait for you.
/timezone Europe/Berlin sets your time zone."""


def pair(channel: Channel, said: Said, code: str) -> Pairing | None:
    """Use the code up. One that was sent in a group pairs nobody, since others have seen it."""
    pairing = channel.pairings.filter(digest=digest_of(code), expires_at__gt=timezone.now()).first()
    if pairing is None:
        return None
    if not said.is_private or channel.pairings.filter(account=said.account, user=pairing.user_id).exists():
        pairing.delete()
        return None
    channel.pairings.filter(account=said.account).delete()
    pairing.account, pairing.label, pairing.address = said.account, said.name[:200], said.place.address
    pairing.digest, pairing.expires_at = "", None
    pairing.save()
    return pairing


def welcome(pairing: Pairing, said: Said, argument: str = "") -> str:
    return f"You are paired as {pairing.user}. {_time_of(pairing)}\n\n{HELP}" if said.is_private else HELP


def _time_of(pairing: Pairing) -> str:
    return f"Your time is {local_time(timezone.now(), zone_of(pairing.user_id))}."


def stop(pairing: Pairing, said: Said, argument: str) -> str:
    """Outside a thread, it holds for all of the person's threads there."""
    here = pairing.chats.filter(
        address=said.place.address, **{"thread": said.place.thread} if said.place.thread else {}
    )
    busy = here.filter(
        conversation__guard__in=Run.objects.live().filter(principal=pairing.user_id).values("guard")
    )
    stopped = sum(map(_stop_work, busy.select_related("conversation")))
    # After the work, since a turn that ends queues the replies that it had not sent yet.
    stopped += replies.stop(pairing, said.place, set(here.values_list("conversation__guard", flat=True)))
    return "Stopped." if stopped else "Nothing is running."


def _stop_work(chat: Chat) -> int:
    with locked(chat.conversation.guard):
        live = list(
            Run.objects.live()
            .filter(guard=chat.conversation.guard)
            .exclude(kind="summary")
            .order_by("attended", "-created_at")
        )
        for run in live:
            if run.attended:
                lifecycle.abort(run, "Stopped from the chat.")
            else:
                lifecycle.stop(run, lifecycle.ORPHANED)  # whose steer wakes nobody
    return len(live)


def new(pairing: Pairing, said: Said, argument: str) -> str:
    if not (old := chats.current(pairing, said)):
        return "You have no conversation here yet. To begin one anew in a thread, mention me there with /new."
    chats.open_new(pairing, said, old)
    return "This is a new conversation."


def waiting(pairing: Pairing, said: Said, argument: str) -> str:
    if not said.is_private:
        return "Send that to me in private."
    found = buttons.questions_for(pairing) & Question.objects.open()
    for question in found.order_by("created_at")[:WAITING_SENT]:
        buttons.ask(pairing, said.place, question, is_in_chat=False)
    if (more := found.count() - WAITING_SENT) > 0:
        return f"{more} more are waiting."
    return "Nothing more is waiting." if found else "Nothing is waiting."


def set_timezone(pairing: Pairing, said: Said, argument: str) -> str:
    if not argument:
        return _time_of(pairing)
    change = set_zone(pairing.user_id, argument, by=pairing.user)
    tasks = change.in_words() if said.is_private else [GROUP_NOTE]  # a group is not shown private tasks
    return "\n\n".join([_time_of(pairing), *tasks])


COMMANDS: dict[str, Callable[[Pairing, Said, str], str]] = {
    **dict.fromkeys([*PAIRING, "/help"], welcome),
    "/stop": stop,
    "/new": new,
    "/waiting": waiting,
    "/timezone": set_timezone,
}
