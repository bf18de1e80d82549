"""A notice laid out for one service, with its addresses defanged and its links to files resolved."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from pathlib import PurePath
from typing import TYPE_CHECKING

from jobs.files.attachments import MAX_FILES, plain_path, size_of
from jobs.files.workspace import FileError, NoSuchFile, Workspace
from jobs.kinds.notices import TOO_LONG, Notice
from jobs.kinds.notifications.forms import as_mail_html, unstyled
from jobs.text.excerpts import head_and_tail
from jobs.text.markup import Span, paths_under, spans_in

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode as Node

Defang = Callable[[str], str]

PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")  # an SVG can hold a script, and mail shows none
# Mail programs drop style sheets, so each element has its own.
PAGE = "font:15px/1.5 system-ui,Helvetica,Arial,sans-serif;max-width:720px;overflow-wrap:break-word"
CELL = "border:1px solid #ccc;padding:4px 10px;text-align:left;vertical-align:top;"
CODE = "background:#8881;padding:2px 12px;overflow-x:auto"
FOOTER = "border-top:1px solid #ccc;margin-top:24px;color:#777;font-size:13px"
STYLES = {
    "h1": "font-size:22px",
    "h2": "font-size:18px",
    "table": "border-collapse:collapse;margin:12px 0",
    "th": f"{CELL}background:#8881;",
    "td": CELL,
    "blockquote": "border-left:3px solid #ccc;margin-left:0;padding-left:12px",
}


def is_picture(name: str) -> bool:
    return name.lower().endswith(PICTURES)


@dataclass(frozen=True)
class File:
    workspace: Workspace
    path: str
    name: str  # which no other file of the notice has
    size: int
    problem: str = ""  # why it cannot be sent
    exists: bool = True
    as_of: datetime | None = None  # if it is changed after this, it is no longer what the notice is about

    @property
    def is_picture(self) -> bool:
        return is_picture(self.name)


def files_at(workspace: Workspace, paths: Sequence[str], as_of: datetime | None) -> list[File]:
    files: list[File] = []
    for number, path in enumerate(paths[:MAX_FILES], 1):
        name = re.sub(r"\s", " ", PurePath(path).name)
        if is_picture(name):  # its name is also its Content-ID
            name = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
        while name in [each.name for each in files]:
            name = f"{number}-{name}"
        try:
            files.append(File(workspace, path, name, size_of(workspace, path, as_of), as_of=as_of))
        except FileError as error:
            files.append(File(workspace, path, name, 0, str(error), not isinstance(error, NoSuchFile)))
    return files


@dataclass(frozen=True)
class Report:
    """Its methods call `defang`, which reads the database."""

    notice: Notice
    length: int  # the most of each of the notice's texts that is sent
    defang: Defang
    files: Sequence[File]
    carried: Collection[File]  # the others are linked to in the console
    tree: "Node"  # of the notice's Markdown
    paths: Sequence[str] = ()  # of its files, and of any past the most that are sent
    shows_pictures: bool = False

    def spans(self) -> list[Span]:
        report = [self._edited(spans_in(block)) for block in self.tree.children]
        blocks = [*self._opening(), *report, *self._ending()]
        return [span for block in blocks if block for span in (Span("\n\n"), *block)][1:]

    def page(self) -> str:
        opening, ending = ("".join(map(_paragraph, each)) for each in (self._opening(), self._ending()))
        report = "".join(map(self._html, self.tree.children))
        return f'<div style="{PAGE}">{opening}{report}<div style="{FOOTER}">{ending}</div></div>'

    def _cut(self, text: str) -> str:
        return head_and_tail(text, self.length)

    def _opening(self) -> list[list[Span]]:
        notice = self.notice
        output = Span(self.defang(self._cut(notice.output)), frozenset(["block"]))
        spans = [Span(notice.preface), Span(self.defang(self._cut(notice.text))), output]
        return [[span] for span in spans if span.text]

    def _ending(self) -> list[list[Span]]:
        notice, linked = self.notice, set(map(plain_path, paths_under(self.tree)))
        unsent = [
            self.defang(f"A file could not be sent. {file.problem}") for file in self.files if file.problem
        ]
        if rest := self.paths[MAX_FILES:]:
            unsent.append(f"{len(rest)} more files were not sent.")
        unlinked = [
            self._to_file([Span(self.defang(file.name))], file.path)
            for file in self.files
            if not (file.problem or file in self.carried or file.path in linked)
        ]
        is_cut = max(map(len, (notice.text, notice.report, notice.output))) > self.length
        link = f"{TOO_LONG}\n{notice.link}" if is_cut else notice.link
        texts = ["\n".join(unsent), self.defang(notice.receipt), link]
        return unlinked + [[Span(text)] for text in texts if text]

    def _html(self, node: "Node") -> str:
        if node.type == "inline":
            return as_mail_html(self._edited(spans_in(node)))
        if node.type in ("fence", "code_block"):
            return _paragraph(self._edited(spans_in(node)))
        if node.type == "hr":
            return "<hr>"
        inner = "".join(map(self._html, node.children))
        style = STYLES.get(node.tag, "") + str(node.attrs.get("style", ""))  # the latter aligns a cell
        numbers = [f' {name}="{int(node.attrs[name])}"' for name in ("start", "value") if name in node.attrs]
        attributes = "".join(numbers) + (f' style="{style}"' if style else "")
        return inner if node.hidden else f"<{node.tag}{attributes}>{inner}</{node.tag}>\n"

    def _edited(self, spans: Iterable[Span]) -> list[Span]:
        lines = [list(line) for _, line in groupby(spans, _parts_lines)]
        harmless = (span for line in lines for span in self._defanged(line))
        labels = groupby(harmless, lambda span: (span.path, span.is_image))
        return [span for (path, _), label in labels for span in self._to_file(list(label), path)]

    def _defanged(self, line: list[Span]) -> list[Span]:
        """This follows parsing, since Markdown's escapes can hide an address. So can a change of style."""
        spans = list(self._each_defanged(line))
        shown = unstyled(spans)
        return spans if (whole := self.defang(shown)) == shown else [Span(whole)]

    def _each_defanged(self, line: list[Span]) -> Iterator[Span]:
        for link, group in groupby(line, lambda span: span.link):
            label, address = list(group), link and self.defang(link)
            for span in label:
                yield replace(span, text=self.defang(span.text), link=link if address == link else "")
            if address != link and "".join(span.text for span in label) != link:
                yield Span(f" ({address})")

    def _to_file(self, label: list[Span], path: str) -> list[Span]:
        path = path and plain_path(path)
        file = next((each for each in self.files if each.path == path), None)
        if file in self.carried and file:
            words = "".join(span.text for span in label)
            if label[0].is_image and file.is_picture and self.shows_pictures:
                return [Span(words, link=f"cid:{file.name}", is_image=True)]
            return label if file.name in words else [*label, Span(f" ({self.defang(file.name)})")]
        if path not in self.paths or path.startswith(("/", "..")) or (file and not file.exists):
            return label
        return [replace(span, link=self.notice.link_to(path)) for span in label]


def _parts_lines(span: Span) -> bool:
    return span.text.startswith("\n") and span.text[-1].isspace()


def _paragraph(spans: list[Span]) -> str:
    if any("block" in span.styles for span in spans):
        return f'<div style="{CODE}">{as_mail_html(spans)}</div>\n'
    return f"<p>{as_mail_html(spans)}</p>\n"
