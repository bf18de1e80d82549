"""What a reader finds in a download."""

from dataclasses import dataclass, field

Span = tuple[int, int]  # the offsets at which a piece of a text starts and ends


@dataclass
class Extract:
    text: str
    title: str = ""
    refresh: str = ""  # the address that it forwards to, if it does nothing else
    # Links to its other pages, which are often in a menu that is left out.
    pager: list[str] = field(default_factory=list)
    anchors: dict[str, int] = field(default_factory=dict)  # the offset that each fragment leads to
    needs_scripts: bool = False  # it is next to empty without them
    cut_short: bool = False
    is_html: bool = False
    article: list[Span] = field(default_factory=list)  # empty, unless the text is an article and more
    dates: str = ""  # such as "published 2031-03-04"
