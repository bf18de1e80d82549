"""What a reader finds in a mail."""

from dataclasses import dataclass, field


@dataclass
class Message:
    headers: dict[str, str]  # From, To, Cc, Reply-To, Date and Subject, where it has them, each on one line
    senders: list[str]  # the addresses in From
    reply_to: list[str]
    thread: list[str]  # the ids of the messages that it follows, oldest first
    message_id: str
    is_automatic: bool  # such as a bounce, or a note that someone is away
    text: str
    has_history: bool  # that `text` leaves out
    attachments: list[tuple[str, bytes]] = field(default_factory=list)  # with the names that the sender gave
    left_out: int = 0  # further attachments

    @property
    def subject(self) -> str:
        return self.headers.get("Subject", "")
