"""A PDF's pages and headings, as its index stores them."""

from typing import Literal, NamedTuple

# A scan has no text of its own to speak of. Once OCR has read it, it is `ocr`.
Kind = Literal["text", "scan", "ocr", "damaged"]


class Page(NamedTuple):
    number: int  # from 1
    label: str  # what is printed on it, if the file says
    kind: Kind
    text: str


class Heading(NamedTuple):
    level: int
    title: str
    page: int
