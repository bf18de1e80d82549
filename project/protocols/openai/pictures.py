"""The images of a request's messages, as they are stored."""

from contextlib import suppress

from django.core.exceptions import ValidationError

from agents.isolation.images import FILE_BYTES, Image, fitted_from_data_url
from jobs.schemas import field_errors
from project.protocols.openai.requests import Said

MAX_COUNT = 20  # in one message
MAX_BYTES, SUBJECTS_BYTES = 20 * FILE_BYTES, 5 * FILE_BYTES  # that one request stores


class Pictures:
    """Scales each image down once. One in the history that will not do is left out.

    It cannot be refused, since a client would send it again with every later message.
    """

    def __init__(self, dialogue: list[Said], is_subjects: bool) -> None:
        *self.history, self.request = dialogue
        self.room = SUBJECTS_BYTES if is_subjects else MAX_BYTES
        self.images: dict[str, Image] = {}
        self.has_read_history = False
        with field_errors("messages"):
            self._read_request()

    def read_history(self) -> None:
        """Keep the latest images that there is room for."""
        if self.has_read_history:
            return
        for url in reversed([url for each in self.history for url in each.images]):
            if (room := self.room - _size_of(url)) >= 0:
                self.room = room
                with suppress(ValidationError):
                    self._read(url)
        self.has_read_history = True

    def of(self, said: Said) -> list[Image]:
        kept = [self.images[url] for url in said.images if url in self.images]
        return kept[-MAX_COUNT:]

    def _read_request(self) -> None:
        urls = self.request.images
        if len(urls) > MAX_COUNT or sum(map(_size_of, urls)) > self.room:
            raise ValidationError(
                f"A message may have {MAX_COUNT} images, or {self.room // FILE_BYTES} large ones."
            )
        for url in urls:
            self.room -= _size_of(url)
            self._read(url)

    def _read(self, url: str) -> None:
        if url not in self.images:
            self.images[url] = fitted_from_data_url(url)


def _size_of(url: str) -> int:
    """In bytes, at most, once it is stored."""
    return min(len(url) * 3 // 4, FILE_BYTES)
