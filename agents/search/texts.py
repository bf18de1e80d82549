"""The text of any file that Nightcrew reads. `read_file` and the index both get it here."""

from collections.abc import Awaitable, Callable

from agents.isolation.mail.messages import is_mail, text_of_mail
from agents.isolation.office import is_office
from agents.isolation.readers import text_of_office
from jobs.text.encodings import Content

# It takes a file's bytes, and gives Markdown or raises Unreadable.
Converter = Callable[[bytes], Awaitable[str]]


def converter_for(path: str, content: Content) -> Converter | None:
    """Return what makes text of a document. Plain text, PDFs and images have none."""
    if is_mail(path):
        return text_of_mail
    return text_of_office if is_office(content[:4]) else None
