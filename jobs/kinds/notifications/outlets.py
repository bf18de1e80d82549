"""Which form each of Apprise's services takes, and the messages that a report makes for it."""

import mimetypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from jobs.files.attachments import content_of
from jobs.files.workspace import FileError
from jobs.kinds.notifications import forms
from jobs.kinds.notifications.reports import File, Report
from jobs.text.markup import Span, split, units

Send = Callable[[], bool]  # sends one message, and says whether it arrived

MOST_CHARACTERS, MOST_PARTS = 100_000, 30  # the most of an outcome that is sent, by whichever is less
MAIL_BYTES = 18_000_000  # of files, which are a third larger in a mail. Few servers take over 25 MB
COUNTER_LENGTH, SHORTEST = 16, 40

# Apprise's names for its services.
MAIL = {
    *("Email", "ACS", "Brevo", "Groundmail", "MailerSend", "Mailgun", "Office365", "Postmark"),
    *("Resend", "SES", "SMTP2Go", "SendGrid", "SendPulse", "SparkPost"),
}
PROGRAMS = {"AMQP", "AppriseAPI", "Form", "JSON", "XML"}  # they take any form, and render none
# These render Markdown even in what Apprise calls text.
ALWAYS_MARKDOWN = {"Discord", "Fluxer", "Guilded", "Mattermost", "NextcloudTalk", "Revolt", "Ryver", "Zulip"}


@dataclass(frozen=True)
class Part:
    send: Send
    instead: Send | None = None  # the same without its files, should the service refuse them


def outlets_at(url: str, is_good_news: bool) -> list["Outlet"]:
    import apprise  # slow to import

    kind = apprise.NotifyType.SUCCESS if is_good_news else apprise.NotifyType.FAILURE
    return [(Mail if _name(each) in MAIL else Chat)(each, kind) for each in apprise.Apprise(url)]


def _name(service: Any) -> str:
    return type(service).__name__.removeprefix("Notify")


class Outlet:
    """One service of a target. `compose` may read the database, and the others may block."""

    def __init__(self, service: Any, kind: Any) -> None:
        self.service, self.kind = service, kind
        # Each resolves to the address's own `format`, if it has one.
        wanted = ["text"] if _name(service) in PROGRAMS else ["html", "markdown", "text"]
        resolved = [service.resolve_format(each) for each in wanted]
        self.format = next(
            (one for one, each in zip(resolved, wanted, strict=True) if one == each), resolved[0]
        )

    @property
    def length(self) -> int:
        return MOST_CHARACTERS

    def carried(self, files: Sequence[File]) -> list[File]:
        raise NotImplementedError

    def compose(self, report: Report) -> Callable[[], list[Part]]:
        """Lay the report out, and return a function that does the rest."""
        raise NotImplementedError

    def _send(self, title: str, body: str, files: Sequence[File] = ()) -> bool:
        from apprise.attachment import memory

        in_memory: Any = memory.AttachMemory  # which has no types

        try:
            attach = [
                in_memory(content_of(each.workspace, each.path, each.as_of), each.name, _type(each))
                for each in files
            ]
        except FileError:  # it has gone or changed since
            return False
        message = {"title": title, "body": body, "attach": attach or None, "notify_type": self.kind}
        return bool(self.service.notify(**message, body_format=self.format))


def _type(file: File) -> str:
    """Apprise shows in a mail whatever is called an image."""
    guess = mimetypes.guess_type(file.name)[0] or ""
    is_opaque = not guess or guess.startswith(("message/", "multipart/", "image/"))
    return "application/octet-stream" if is_opaque and not (file.is_picture and guess) else guess


class Mail(Outlet):
    """One message, with its files."""

    def carried(self, files: Sequence[File]) -> list[File]:
        fitting: list[File] = []
        for file in files:
            if not file.problem and sum(each.size for each in [*fitting, file]) <= MAIL_BYTES:
                fitting.append(file)
        return fitting

    def compose(self, report: Report) -> Callable[[], list[Part]]:
        from apprise import OverflowMode

        self.service.overflow_mode = OverflowMode.UPSTREAM
        can_embed = self.format == "html" and hasattr(self.service, "inline")
        body = self._body(replace(report, shows_pictures=can_embed))
        if can_embed and '<img src="cid:' in body:
            self.service.inline = True
        send = partial(self._send, report.notice.title)
        instead = partial(send, self._body(replace(report, carried=()))) if report.carried else None
        return lambda: [Part(partial(send, body, list(report.carried)), instead)]

    def _body(self, report: Report) -> str:
        return report.page() if self.format == "html" else forms.unstyled(report.spans())


class Chat(Outlet):
    """Messages that each fit and stand alone, and then one for each file."""

    @property
    def length(self) -> int:
        return min(MOST_CHARACTERS, MOST_PARTS * int(self.service.body_maxlen))

    @property
    def form(self) -> forms.Form:
        if self.format == "html":
            return forms.as_chat_html
        if _name(self.service) == "Slack":
            return forms.as_mrkdwn if self.format == "markdown" else forms.as_text
        is_markdown = self.format == "markdown" or _name(self.service) in ALWAYS_MARKDOWN
        return forms.as_markdown if is_markdown else forms.as_text

    def carried(self, files: Sequence[File]) -> list[File]:
        takes_files = self.service.attachment_support
        if _name(self.service) == "Slack":
            takes_files = self.service.mode == "bot"
        only_pictures = _name(self.service) == "Pushover"
        return [
            each
            for each in files
            if takes_files and not each.problem and (each.is_picture or not only_pictures)
        ]

    def compose(self, report: Report) -> Callable[[], list[Part]]:
        from apprise import OverflowMode

        self.service.overflow_mode = OverflowMode.SPLIT  # its own conversion may lengthen a message
        if self.form is forms.as_mrkdwn:  # Apprise's conversion would show Markdown's backslashes
            self.service.dialect_convert = lambda body, *_: body
        elif _name(self.service) == "Telegram" and self.format == "html":  # and would drop empty lines
            self.service.dialect_convert = lambda body, *_: body.replace("<br>", "\n")
        spans, files = report.spans(), [self._file(report, each) for each in report.carried]
        return lambda: self._texts(report.notice.title, spans) + files

    def _file(self, report: Report, file: File) -> Part:
        name = report.defang(file.name)
        note = [Span("A file could not be sent: "), Span(name, link=report.notice.link_to(file.path))]
        return Part(
            partial(self._send, "", self.form([Span(name)]), [file]), partial(self._send, "", self.form(note))
        )

    def _texts(self, title: str, spans: list[Span]) -> list[Part]:
        room = self.service.body_maxlen
        if self.service.title_maxlen <= 0:  # Apprise would put it in the body, unescaped
            title, spans = "", [Span(title, frozenset(["bold"])), Span("\n\n"), *spans]
        elif self.service.overflow_amalgamate_title:
            room -= len(title) + COUNTER_LENGTH
        bodies = _fitted(spans, self.form, max(room, SHORTEST))
        counters = [
            f" [{number}/{len(bodies)}]" if title and bodies[1:] else ""
            for number in range(1, len(bodies) + 1)
        ]
        return [
            Part(partial(self._send, title + count, body))
            for count, body in zip(counters, bodies, strict=True)
        ]


def _fitted(spans: list[Span], form: forms.Form, room: int) -> list[str]:
    """Split before writing out, so that no cut falls within markup, which takes room too."""
    if form is forms.as_text:
        spans = [Span(forms.unstyled(spans))]
    spans = [
        Span(forms.unstyled([each])) if len(each.link) > room / 2 else each for each in forms.merged(spans)
    ]
    length = room
    while True:
        bodies = [form(message).strip() for message in split(spans, length)]
        if (longest := max(map(units, bodies), default=0)) <= room or length <= SHORTEST:
            return bodies
        length = max(SHORTEST, int(length * min(0.9, room / longest)))
