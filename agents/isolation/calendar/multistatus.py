"""WebDAV's answer about several resources."""

from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser, fromstring

DAV, CALDAV = "{DAV:}", "{urn:ietf:params:xml:ns:caldav}"
CONTROLS = bytes(set(range(32)) - set(b"\t\r\n"))  # XML forbids them, and servers pass them on from events


class Resource(NamedTuple):
    href: str
    element: Element

    def text(self, name: str) -> str:
        return (self.element.findtext(f".//{name}") or "").strip()

    def link(self, name: str) -> str:
        return self.text(f"{name}/{DAV}href")

    @property
    def holds_events(self) -> bool:
        """A list of reminders is a calendar too."""
        kinds = [each.get("name") for each in self.element.iter(f"{CALDAV}comp")]
        is_calendar = self.element.find(f".//{DAV}resourcetype/{CALDAV}calendar") is not None
        return is_calendar and (not kinds or "VEVENT" in kinds)


class _Builder(TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ParseError("It may declare entities.")


def resources_in(answer: bytes) -> list[Resource]:
    """Raise a ValueError if it is no multistatus."""
    try:
        root = fromstring(answer.translate(None, CONTROLS), XMLParser(target=_Builder()))
    except (ParseError, LookupError) as error:
        raise ValueError(error) from None
    if root.tag != f"{DAV}multistatus":
        raise ValueError(root.tag)
    return [
        Resource(each.findtext(f"{DAV}href", "").strip(), each) for each in root.findall(f"{DAV}response")
    ]
